// lab check
// Not reductions, or not ones that the lab knows: only memory, races and barriers are checked.

__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void checksum(const unsigned* in, unsigned* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    atomicXor(&out[0], in[i]);
    atomicOr(&out[1], in[i]);
    atomicAnd(&out[2], in[i]);
    atomicDec(&out[3], 1000);
}

__global__ void any_and_all(const int* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool positive = i >= n || in[i] > 0;
    int agree;
    __match_all_sync(0xffffffff, positive, &agree);
    int votes = __any_sync(0xffffffff, positive) + __all_sync(0xffffffff, positive) + agree;
    votes += __syncthreads_and(positive);
    if (threadIdx.x == 0) out[blockIdx.x] = votes;
}

__global__ void block_scan(const float* in, float* out, int n) {
    __shared__ float cell[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : 0.0f;
    for (int gap = 1; gap < blockDim.x; gap *= 2) {
        __syncthreads();
        float below = t >= gap ? cell[t - gap] : 0.0f;
        __syncthreads();
        cell[t] += below;
    }
    if (i < n) out[i] = cell[t];
}

__global__ void compact(const int* in, int* kept, int* count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && in[i] > 3) kept[atomicAdd(count, 1)] = in[i];
}

__global__ void nothing() {}
