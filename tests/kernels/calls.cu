// lab check --op sum
// Calls that stay calls, recursion, local arrays, lambdas and constant memory.
#include <assert.h>
#include <stdio.h>

__constant__ int kGaps[5] = {16, 8, 4, 2, 1};

struct Tally {
    float sum;
    int count;
};

__device__ __noinline__ Tally absorb(Tally tally, const float* value) {
    return {tally.sum + *value, tally.count + 1};
}

__device__ __noinline__ float across_warp(float mine) {
    for (int step = 0; step < 5; ++step) mine += __shfl_down_sync(0xffffffff, mine, kGaps[step]);
    return mine;
}

__global__ void not_inlined(const float* in, float* out, int n) {
    Tally tally{0.0f, 0};
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        tally = absorb(tally, in + i);
    assert(tally.count <= n);
    float total = across_warp(tally.sum);
    if (threadIdx.x % 32 == 0) atomicAdd(out, total);
    if (blockIdx.x == 0 && threadIdx.x == 0) printf("%d values, %s %.1f\n", n, "first", in[0]);
}

__device__ float pairwise(const float* values, int count) {
    if (count <= 0) return 0.0f;
    if (count == 1) return values[0];
    return pairwise(values, count / 2) + pairwise(values + count / 2, count - count / 2);
}

__global__ void recursive(const float* in, float* out, int n) {
    int start = 8 * (blockIdx.x * blockDim.x + threadIdx.x);
    atomicAdd(out, pairwise(in + start, min(8, n - start)));
}

__global__ void local_array(const int* in, int* out, int n) {
    int held[6], count = 0;
    int start = 6 * (blockIdx.x * blockDim.x + threadIdx.x);
#pragma unroll 1
    for (int i = start; i < min(n, start + 6); ++i) held[count++] = in[i];
    auto drain = [&] {
        int sum = 0;
        while (count > 0) sum += held[--count];
        return sum;
    };
    atomicAdd(out, drain());
}
