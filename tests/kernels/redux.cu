// lab check --op sum
// Needs compute capability 8.0, which the compiler has to find out for itself.

__global__ void hardware_sum(const int* in, int* out, int n) {
    int mine = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += in[i];
    mine = __reduce_add_sync(0xffffffff, mine);
    if ((threadIdx.x & 31) == 0) atomicAdd(out, mine);
}

__global__ void hardware_max(const int* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int best = __reduce_max_sync(0xffffffff, i < n ? in[i] : INT_MIN);
    if ((threadIdx.x & 31) == 0) atomicMax(out, best);
}
