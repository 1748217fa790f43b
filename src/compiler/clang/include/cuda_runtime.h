// What nvcc gives every file without being asked. clang reads this before the user's first line.
//
// Device functions are inline PTX, or LLVM intrinsics where the optimiser should understand them.
// The lowering adds two forms to `asm`: `%s1` is the state space of the memory that operand 1
// names, and `%w1` is that operand's width in bits.
#pragma once

#define __CUDACC__
#define __CUDACC_EXTENDED_LAMBDA__
#define __CUDACC_RELAXED_CONSTEXPR__
// A file that tests the toolkit's version takes the branch that it takes with `lab setup`'s nvcc.
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 13000
#define CUDA_VERSION 13000
// NVIDIA's helper_cuda.h looks for these.
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

#define __LAB_DEVICE static __device__ __forceinline__
#define __LAB_ANYWHERE static __host__ __device__ __forceinline__

typedef __SIZE_TYPE__ size_t;

#include <vector_types.h>

#include <cuda_runtime_api.h>
#include <device_launch_parameters.h>
#include <lab/atomics.h>
#include <lab/caches.h>
#include <lab/intrinsics.h>
#include <lab/libc.h>
#include <lab/math.h>
#include <lab/warp.h>

// These come last, so that `std::exp` and its kin take in the device's overloads.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>
