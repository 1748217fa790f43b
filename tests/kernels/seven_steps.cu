// lab check --op sum
// The classic sequence of optimisations, each in a form that is safe on current GPUs.

__global__ void interleaved(const int* in, int* out, unsigned n) {
    extern __shared__ int cell[];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        if (t % (2 * gap) == 0) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}

__global__ void strided_index(const int* in, int* out, unsigned n) {
    extern __shared__ int cell[];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        unsigned slot = 2 * gap * t;
        if (slot < blockDim.x) cell[slot] += cell[slot + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}

__global__ void sequential(const int* in, int* out, unsigned n) {
    extern __shared__ int cell[];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned gap = blockDim.x / 2; gap > 0; gap >>= 1) {
        if (t < gap) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}

__global__ void add_on_load(const int* in, int* out, unsigned n) {
    extern __shared__ int cell[];
    unsigned t = threadIdx.x, i = blockIdx.x * (blockDim.x * 2) + t;
    int mine = i < n ? in[i] : 0;
    if (i + blockDim.x < n) mine += in[i + blockDim.x];
    cell[t] = mine;
    __syncthreads();
    for (unsigned gap = blockDim.x / 2; gap > 0; gap >>= 1) {
        if (t < gap) cell[t] = mine = mine + cell[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = mine;
}

__device__ void last_warp(int* cell, unsigned t) {
    int mine = cell[t];
    for (int gap = 32; gap > 0; gap /= 2) {
        mine += cell[t + gap];
        __syncwarp();
        cell[t] = mine;
        __syncwarp();
    }
}

__global__ void unrolled_warp(const int* in, int* out, unsigned n) {
    extern __shared__ int cell[];
    unsigned t = threadIdx.x, i = blockIdx.x * (blockDim.x * 2) + t;
    cell[t] = (i < n ? in[i] : 0) + (i + blockDim.x < n ? in[i + blockDim.x] : 0);
    __syncthreads();
    for (unsigned gap = blockDim.x / 2; gap > 32; gap >>= 1) {
        if (t < gap) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t < 32) last_warp(cell, t);
    if (t == 0) out[blockIdx.x] = cell[0];
}

template <unsigned blockSize>
__device__ int unrolled_tree(int* cell, unsigned t, int mine) {
    cell[t] = mine;
    __syncthreads();
    if (blockSize >= 1024) { if (t < 512) cell[t] = mine += cell[t + 512]; __syncthreads(); }
    if (blockSize >= 512) { if (t < 256) cell[t] = mine += cell[t + 256]; __syncthreads(); }
    if (blockSize >= 256) { if (t < 128) cell[t] = mine += cell[t + 128]; __syncthreads(); }
    if (blockSize >= 128) { if (t < 64) cell[t] = mine += cell[t + 64]; __syncthreads(); }
    if (t < 32) {
        if (blockSize >= 64) mine += cell[t + 32];
        for (int gap = warpSize / 2; gap > 0; gap /= 2) mine += __shfl_down_sync(~0u, mine, gap);
    }
    return mine;
}

template <unsigned blockSize>
__global__ void unrolled_whole(const int* in, int* out, unsigned n) {
    extern __shared__ int cell[];
    unsigned t = threadIdx.x, i = blockIdx.x * (blockSize * 2) + t;
    int mine = (i < n ? in[i] : 0) + (i + blockSize < n ? in[i + blockSize] : 0);
    mine = unrolled_tree<blockSize>(cell, t, mine);
    if (t == 0) out[blockIdx.x] = mine;
}

template <unsigned blockSize, bool nIsPow2>
__global__ void many_per_thread(const int* in, int* out, unsigned n) {
    extern __shared__ int cell[];
    unsigned t = threadIdx.x;
    int mine = 0;
    for (unsigned i = blockIdx.x * blockSize * 2 + t; i < n; i += blockSize * 2 * gridDim.x) {
        mine += in[i];
        if (nIsPow2 || i + blockSize < n) mine += in[i + blockSize];
    }
    mine = unrolled_tree<blockSize>(cell, t, mine);
    if (t == 0) out[blockIdx.x] = mine;
}
