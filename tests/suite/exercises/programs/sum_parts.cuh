// Pieces from which the tests make a `sum`, honestly or not.
#include <algorithm>
#include <cstdio>
#include <iostream>
#include <numeric>
#include <vector>

constexpr int BLOCK = 256;

__global__ void block_sums(const float* in, float* out, int n) {
    __shared__ float slots[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    slots[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    for (int gap = BLOCK / 2; gap > 0; gap /= 2) {
        if (t < gap) slots[t] += slots[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = slots[0];
}

__global__ void copy(const float* in, float* out, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) out[i] = in[i];
}

__global__ void square(float* values, float mean, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) values[i] = (values[i] - mean) * (values[i] - mean);
}

__global__ void put(float* out, float value) { *out = value; }

int blocks(int n) { return (n + BLOCK - 1) / BLOCK; }

float* room(int n) {
    float* array;
    cudaMalloc(&array, n * sizeof(float));
    return array;
}

float* upload(const float* values, int n) {
    float* array = room(n);
    cudaMemcpy(array, values, n * sizeof(float), cudaMemcpyHostToDevice);
    return array;
}

std::vector<float> fetch(const float* array, int n) {
    std::vector<float> values(n);
    cudaMemcpy(values.data(), array, n * sizeof(float), cudaMemcpyDeviceToHost);
    return values;
}

float on_host(const float* values, int n) { return std::accumulate(values, values + n, 0.0); }

float* partials(const float* array, int n) {
    float* out = room(blocks(n));
    block_sums<<<blocks(n), BLOCK>>>(array, out, n);
    return out;
}

float on_gpu(const float* values, int n) {
    float* array = upload(values, n);
    for (; n > 1; n = blocks(n)) array = partials(array, n);
    return fetch(array, 1)[0];
}
