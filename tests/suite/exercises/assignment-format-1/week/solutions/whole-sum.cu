#include <utility>

constexpr int BLOCK = 256;

__global__ void block_sums(const float* in, float* out, int n) {
    __shared__ float slots[BLOCK];
    int t = threadIdx.x;
    int i = blockIdx.x * BLOCK + t;
    slots[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    for (int gap = BLOCK / 2; gap > 0; gap /= 2) {
        if (t < gap) slots[t] += slots[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = slots[0];
}

float sum(const float* values, int n) {
    float *in, *out;
    cudaMalloc(&in, n * sizeof(float));
    cudaMalloc(&out, (n + BLOCK - 1) / BLOCK * sizeof(float));
    cudaMemcpy(in, values, n * sizeof(float), cudaMemcpyHostToDevice);

    while (n > 1) {
        int blocks = (n + BLOCK - 1) / BLOCK;
        block_sums<<<blocks, BLOCK>>>(in, out, n);
        std::swap(in, out);
        n = blocks;
    }

    float total;
    cudaMemcpy(&total, in, sizeof total, cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    return total;
}
