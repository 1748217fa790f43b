// lab check --op min
// Unsigned and narrow data, a starting value passed in, and two results from one kernel.
#include <climits>
#include <cstdint>

__global__ void least_unsigned(const uint32_t* in, uint32_t* out, uint64_t n) {
    uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicMin(out, in[i]);
}

__global__ void least_short(const short* in, short* out, int n, short identity) {
    __shared__ short cell[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    cell[t] = i < n ? in[i] : identity;
    __syncthreads();
    for (int gap = 32; gap > 0; gap /= 2) {
        if (t < gap && cell[t + gap] < cell[t]) cell[t] = cell[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}

__global__ void bounds(const long long* in, long long* high, long long* low, int n) {
    long long least = LLONG_MAX, most = LLONG_MIN;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        least = min(least, in[i]);
        most = max(most, in[i]);
    }
    atomicMin(low, least);
    atomicMax(high, most);
}
