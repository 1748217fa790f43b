// lab check --op max
// A maximum by fmaxf, by a select, by a branch, by compare-and-swap and with its index.
#include <cfloat>
#include <climits>

__global__ void by_fmaxf(const float* in, float* out, int n) {
    __shared__ float cell[128];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : -FLT_MAX;
    __syncthreads();
    for (int gap = 64; gap > 0; gap /= 2) {
        if (t < gap) cell[t] = fmaxf(cell[t], cell[t + gap]);
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}

__global__ void by_select(const double* in, double* out, int n) {
    extern __shared__ double slot[];
    int t = threadIdx.x;
    double best = in[0];
    for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x)
        best = in[i] > best ? in[i] : best;
    slot[t] = best;
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        __syncthreads();
        if (t < gap) slot[t] = slot[t] > slot[t + gap] ? slot[t] : slot[t + gap];
    }
    if (t == 0) out[blockIdx.x] = slot[0];
}

__global__ void by_branch(const int* in, int* out, int n) {
    __shared__ int cell[512];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (i < n) cell[t] = in[i];
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap && i + gap < n && cell[t + gap] > cell[t]) cell[t] = cell[t + gap];
        __syncthreads();
    }
    if (t == 0) atomicMax(out, cell[0]);
}

__device__ void raise_to(float* address, float value) {
    int seen = __float_as_int(*address);
    while (value > __int_as_float(seen)) {
        int expected = seen;
        seen = atomicCAS((int*)address, expected, __float_as_int(value));
        if (seen == expected) break;
    }
}

__global__ void by_cas(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float best = in[min(i, n - 1)];
    for (int bit = 16; bit > 0; bit /= 2) best = fmaxf(best, __shfl_xor_sync(~0u, best, bit));
    if (threadIdx.x % 32 == 0) raise_to(out, best);
}

__global__ void with_index(const float* in, int* where, float* what, int n) {
    __shared__ float value[256];
    __shared__ int index[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    value[t] = i < n ? in[i] : -INFINITY;
    index[t] = i;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap && value[t + gap] > value[t]) {
            value[t] = value[t + gap];
            index[t] = index[t + gap];
        }
        __syncthreads();
    }
    if (t == 0) {
        what[blockIdx.x] = value[0];
        where[blockIdx.x] = index[0];
    }
}
