// lab check --op sum
// Warp shuffles, one shared slot a warp, and one atomic a block.

__inline__ __device__ float warpSum(float value) {
    for (int gap = warpSize / 2; gap > 0; gap /= 2) value += __shfl_down_sync(0xffffffff, value, gap);
    return value;
}

__inline__ __device__ float blockSum(float value) {
    static __shared__ float perWarp[32];
    int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    value = warpSum(value);
    if (lane == 0) perWarp[warp] = value;
    __syncthreads();
    value = threadIdx.x < blockDim.x / warpSize ? perWarp[lane] : 0.0f;
    return warp == 0 ? warpSum(value) : value;
}

__global__ void total(const float* __restrict__ x, float* __restrict__ result, size_t count) {
    float mine = 0.0f;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x)
        mine += x[i];
    mine = blockSum(mine);
    if (threadIdx.x == 0) atomicAdd(result, mine);
}

int main() {
    size_t count = 1 << 24;
    float *x, *result;
    cudaMalloc((void**)&x, count * sizeof(float));
    cudaMalloc((void**)&result, sizeof(float));
    cudaMemset(result, 0, sizeof(float));
    dim3 block(512), grid(12);
    total<<<grid, block>>>(x, result, count);
}
