// lab check --op sum
// Butterflies, partial masks, a partial a warp, sub-warps and inline PTX.

__global__ void butterfly(const double* in, double* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double mine = i < n ? in[i] : 0.0;
    for (int bit = 16; bit > 0; bit /= 2) mine += __shfl_xor_sync(0xffffffff, mine, bit);
    if (threadIdx.x % 32 == 0) out[i / 32] = mine;
}

__global__ void ballot_mask(const int* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31;
    unsigned members = __ballot_sync(0xffffffff, i < n);
    if (i >= n) return;
    int mine = in[i], live = __popc(members);
    for (int gap = 16; gap > 0; gap /= 2) {
        int other = __shfl_down_sync(members, mine, gap);
        if (lane + gap < live) mine += other;
    }
    if (lane == 0) atomicAdd(out, mine);
}

__global__ void half_warps(const long long* in, unsigned long long* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    long long mine = i < n ? in[i] : 0;
    for (int gap = 8; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap, 16);
    if (threadIdx.x % 16 == 0) atomicAdd(out, (unsigned long long)mine);
}

__global__ void scan_up(const int* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31;
    int mine = i < n ? in[i] : 0;
    for (int gap = 1; gap < 32; gap *= 2) {
        int below = __shfl_up_sync(0xffffffff, mine, gap);
        if (lane >= gap) mine += below;
    }
    if (lane == 31) atomicAdd(out, mine);
}

__global__ void inline_ptx(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    float mine = i < n ? in[i] : 0.0f;
    for (int gap = 16; gap > 0; gap /= 2)
        asm volatile("{ .reg .f32 other; .reg .pred valid;"
                     "  shfl.sync.down.b32 other|valid, %0, %1, 31, -1;"
                     "  @valid add.f32 %0, %0, other; }" : "+f"(mine) : "r"(gap));
    if (lane == 0) asm volatile("red.global.add.f32 [%0], %1;" ::"l"(out), "f"(mine) : "memory");
}
