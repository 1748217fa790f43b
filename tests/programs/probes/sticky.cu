// Makes a kernel fail in the way that the argument names, and prints the status of each later call.
#include <cassert>
#include <cstdio>
#include <string>
#include <cuda_runtime.h>

#define SHOW(call) printf("%s -> %d\n", #call, call)

__global__ void store(int* to) { *to = 1; }
__global__ void insist(int value) { assert(value == 0); }
__global__ void trap() { __trap(); }
__global__ void store_shared(int index) {
    extern __shared__ volatile int slots[];
    slots[index] = 1;
}

int main(int, char** argv) {
    const std::string fault = argv[1];
    int value = 0, *buffer, *other;
    cudaEvent_t event;
    cudaStream_t stream;
    cudaDeviceProp properties;
    cudaMalloc(&buffer, 16);
    cudaEventCreate(&event);

    if (fault == "null") store<<<1, 1>>>(nullptr);
    if (fault == "host") store<<<1, 1>>>(&value);
    if (fault == "near") store<<<1, 1>>>(buffer + 4);
    // At 1 GiB from the array, the card gives status 700 in some runs and 717 in others.
    if (fault == "far") store<<<1, 1>>>(buffer - (1LL << 36));
    if (fault == "misaligned") store<<<1, 1>>>((int*)((char*)buffer + 1));
    if (fault == "shared") store_shared<<<1, 1>>>(255);
    if (fault == "assert") insist<<<1, 1>>>(1);
    if (fault == "trap") trap<<<1, 1>>>();

    SHOW(cudaPeekAtLastError());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&other, 4));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaMemset(buffer, 0, 4));
    SHOW(cudaMemcpy(&value, buffer, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaEventRecord(event));
    SHOW(cudaStreamCreate(&stream));
    SHOW(cudaGetDevice(&value));
    SHOW(cudaGetDeviceCount(&value));
    SHOW(cudaSetDevice(0));
    SHOW(cudaGetDeviceProperties(&properties, 0));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
    SHOW(cudaGetLastError());
    store<<<1, 1>>>(buffer);
    SHOW(cudaGetLastError());
    SHOW(cudaFree(buffer));
    SHOW(cudaDeviceReset());
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&other, 4));
}
