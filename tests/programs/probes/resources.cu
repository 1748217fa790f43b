// Prints what a kernel's registers and stack allow. A GPU and `lab exec` must print the same.
#include <cstdio>
#include <cub/device/device_reduce.cuh>

#define SHOW(call) printf("%s -> %d\n", #call, call)

template <int LIVE>
__global__ void hungry(double* values, int rounds) {
    double held[LIVE];
#pragma unroll
    for (int i = 0; i < LIVE; i++) held[i] = values[i];
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < LIVE; i++) held[i] = held[i] * held[(i + 1) % LIVE] + round;
    }
    if (threadIdx.x == 0 && rounds < 0) return;
#pragma unroll
    for (int i = 0; i < LIVE; i++) values[LIVE * (threadIdx.x + 1) + i] = held[i];
}

template <int LIVE>
void registers(double* values) {
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, hungry<LIVE>);
    printf("%d doubles: %d threads at most\n", LIVE, attributes.maxThreadsPerBlock);
    for (int threads : {64, 256, 512, 768, 1024}) {
        int blocks = -1;
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hungry<LIVE>, threads, 0);
        hungry<LIVE><<<1, threads>>>(values, 1);
        printf("  %d threads: %d blocks, launch %d\n", threads, blocks, cudaGetLastError());
    }
}

__device__ __noinline__ int descend(const int* values, int depth) {
    if (depth == 0) return 0;
    int below = descend(values + 1, depth - 1);
    return below * 3 + values[0] * below + 1;
}

__global__ void recurse(int* values, int depth) { values[1000] = descend(values, depth); }

void recursion(int* values, size_t stack_bytes, int depth) {
    cudaDeviceSetLimit(cudaLimitStackSize, stack_bytes);
    recurse<<<1, 1>>>(values, depth);
    printf("depth %d on a stack of %zu bytes: %d\n", depth, stack_bytes, cudaDeviceSynchronize());
}

__global__ void formats() {
    printf("%*d|%-*d|%a|%A|%.2a|%a|%hd\n", 4, 7, 3, 1, 1.0, -0.1, 1.999, 0.0, 65537);
}

int main() {
    double* values;
    cudaMalloc(&values, 1 << 20);
    cudaMemset(values, 0, 1 << 20);
    registers<4>(values);
    registers<36>(values);
    registers<56>(values);
    formats<<<1, 1>>>();
    SHOW(cudaDeviceSynchronize());

    // CUB returns this error itself, and leaves none behind.
    size_t too_few = 1;
    SHOW(cub::DeviceReduce::Sum(values + 100000, too_few, values, values + 100001, 100000));
    SHOW(cudaGetLastError());

    int* integers = reinterpret_cast<int*>(values + 120000);
    recursion(integers, 1024, 30);
    recursion(integers, 16384, 500);
    recursion(integers, 1024, 60);
}
