// lab check --op sum
// Kernels that are right for one shape of launch.
#include <assert.h>

#define LENGTH 1000

__global__ void no_length(const int* in, int* out) {
    __shared__ int cell[64];
    cell[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    for (int gap = 32; gap > 0; gap /= 2) {
        if (threadIdx.x < gap) cell[threadIdx.x] += cell[threadIdx.x + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = cell[0];
}

__global__ void constant_length(const int* in, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < LENGTH) atomicAdd(out, in[i]);
}

__global__ void single_block(const float* in, float* out, int n) {
    assert(n <= 1024);
    __shared__ float cell[1024];
    int t = threadIdx.x;
    cell[t] = t < n ? in[t] : 0.0f;
    __syncthreads();
    for (int gap = 512; gap > 0; gap /= 2) {
        if (t < gap) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t == 0) *out = cell[0];
}

__global__ void single_warp(const float* in, float* out, int n) {
    float mine = 0.0f;
    for (int i = threadIdx.x; i < n; i += 32) mine += in[i];
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    if (threadIdx.x == 0) *out = mine;
}

__global__ void single_thread(const double* in, double* out, int n) {
    double sum = 0.0;
    for (int i = 0; i < n; ++i) sum += in[i];
    *out = sum;
}

__global__ void two_slots_a_thread(const float* in, float* out, int n) {
    __shared__ float cell[512];
    unsigned t = threadIdx.x, start = 2 * blockIdx.x * blockDim.x;
    cell[t] = start + t < n ? in[start + t] : 0.0f;
    cell[blockDim.x + t] = start + blockDim.x + t < n ? in[start + blockDim.x + t] : 0.0f;
    for (unsigned gap = blockDim.x; gap >= 1; gap /= 2) {
        __syncthreads();
        if (t < gap) cell[t] += cell[t + gap];
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}

__global__ void contiguous_chunks(const int* in, int* out, int n) {
    int threads = gridDim.x * blockDim.x, chunk = (n + threads - 1) / threads;
    int start = (blockIdx.x * blockDim.x + threadIdx.x) * chunk, mine = 0;
    for (int i = start; i < min(start + chunk, n); ++i) mine += in[i];
    atomicAdd(out, mine);
}

// Written for a grid of one, though the last line looks as if there were more.
__global__ void lone_block(const int* in, int* out, int n) {
    __shared__ int total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(&total, in[i]);
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}

// One level of a tree. Threads past the end leave their slots alone.
__global__ void pairs(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (2 * i < n) out[i] = in[2 * i] + (2 * i + 1 < n ? in[2 * i + 1] : 0.0f);
}

__global__ void whole_warps_only(const int* in, int* out, int n) {
    assert(n % 32 == 0);
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int mine = in[i];
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    if (threadIdx.x % 32 == 0) atomicAdd(out, mine);
}

__global__ void short_inputs_only(const int* in, int* out, int n) {
    assert(n <= blockDim.x);
    if (threadIdx.x < n) atomicAdd(out, in[threadIdx.x]);
}

template <class T, int N, bool lengthIsPow2>
__global__ void promised(const T* in, T* out, int n) {
    assert(!lengthIsPow2 || n % N == 0);
    int i = blockIdx.x * N + threadIdx.x;
    if (lengthIsPow2 || i < n) atomicAdd(out, in[i]);
}

template __global__ void promised<int, 64, true>(const int*, int*, int);
