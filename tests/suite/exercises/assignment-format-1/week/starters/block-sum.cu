__global__ void block_sum(const float* in, float* out, int n) {
    extern __shared__ float slots[];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;
    slots[t] = in[i];
    __syncthreads();

    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) slots[t] += slots[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = slots[0];
}
