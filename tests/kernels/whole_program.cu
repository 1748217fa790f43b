// lab check --op sum
// A first program: helper kernels, a macro for the block size, and two passes in main.
#include <stdio.h>
#include <stdlib.h>

#define THREADS 128
#define CHECK(call) \
    do { if ((call) != cudaSuccess) { fprintf(stderr, "line %d\n", __LINE__); exit(1); } } while (0)

__global__ void fill(float* data, float value, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) data[i] = value;
}

__global__ void scale(const float* from, float* to, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = 2.0f * from[i];
}

__global__ void blockTotals(float* d_out, float* d_in, int n) {
    extern __shared__ float cache[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cache[t] = (i < n) ? d_in[i] : 0.0f;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) cache[t] += cache[t + gap];
        __syncthreads();
    }
    if (t == 0) d_out[blockIdx.x] = cache[0];
}

int main() {
    const int n = 10000;
    int blocks = (n + THREADS - 1) / THREADS;
    float *d_in, *d_partials, *d_total, total;
    CHECK(cudaMalloc(&d_in, n * sizeof(float)));
    CHECK(cudaMalloc(&d_partials, blocks * sizeof(float)));
    CHECK(cudaMalloc(&d_total, sizeof(float)));
    fill<<<blocks, THREADS>>>(d_in, 1.0f, n);
    blockTotals<<<blocks, THREADS, THREADS * sizeof(float)>>>(d_partials, d_in, n);
    blockTotals<<<1, THREADS, THREADS * sizeof(float)>>>(d_total, d_partials, blocks);
    CHECK(cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost));
    printf("%f\n", total);
}
