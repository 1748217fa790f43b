__global__ void block_sum(const float* in, float* out, int n) {
    extern __shared__ float slots[];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;
    slots[t] = i < n ? in[i] : 0.0f;
    __syncthreads();

    for (int live = blockDim.x; live > 1;) {
        int gap = (live + 1) / 2;
        if (t + gap < live) slots[t] += slots[t + gap];
        __syncthreads();
        live = gap;
    }
    if (t == 0) out[blockIdx.x] = slots[0];
}
