// A browser's clang has WASI's C library, in which a 64-bit integer is a `long long`. On Linux it is
// a `long`, and which one it is decides an overload such as `atomicAdd`.
#pragma once

#define __DEFINED_int64_t
#define __DEFINED_intmax_t
#define __DEFINED_uint64_t
#define __DEFINED_u_int64_t
#define __DEFINED_uintmax_t
typedef long int64_t, intmax_t;
typedef unsigned long uint64_t, u_int64_t, uintmax_t;
