__global__ void sum(const int* in, int* partials, int n) {
    extern __shared__ int slot[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    slot[t] = i < n ? in[i] : 0;
    for (int live = blockDim.x; live > 0; live = (live + 1) / 2) {
        __syncthreads();
        if (t < live / 2) slot[t] += slot[t + (live + 1) / 2];
    }
    if (t == 0) partials[blockIdx.x] = slot[0];
}
