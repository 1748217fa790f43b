// lab check --op sum-of-squares
// Any block size will do, and the second kernel of the pair only adds.

static __global__ void squares(const float* x, float* partial, unsigned long long n) {
    extern __shared__ float cell[];
    unsigned t = threadIdx.x;
    unsigned long long i = 1ull * blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? x[i] * x[i] : 0.0f;
    __syncthreads();
    for (unsigned live = blockDim.x; live > 1; live = (live + 1) / 2) {
        if (t < live / 2) cell[t] += cell[t + (live + 1) / 2];
        __syncthreads();
    }
    if (t == 0) partial[blockIdx.x] = cell[0];
}

static __global__ void finish(const float* partial, float* total, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(total, partial[i]);
}

void norm2(const float* x, float* partial, float* total, int n) {
    constexpr int threads = 192;
    const int blocks = (n + threads - 1) / threads;
    squares<<<blocks, threads, threads * sizeof(float)>>>(x, partial, n);
    finish<<<1, 32>>>(partial, total, blocks);
}
