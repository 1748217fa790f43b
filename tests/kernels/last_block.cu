// lab check --op sum
// One launch: the block that arrives last folds the partials.

__device__ unsigned retired = 0;

__device__ float block_sum(float mine) {
    __shared__ float cell[256];
    __syncthreads();
    cell[threadIdx.x] = mine;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (threadIdx.x < gap) cell[threadIdx.x] += cell[threadIdx.x + gap];
        __syncthreads();
    }
    return cell[0];
}

// The total replaces the first partial.
__global__ void over_partials(const float* in, volatile float* out, unsigned n) {
    __shared__ bool is_last;
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float partial = block_sum(i < n ? in[i] : 0.0f);
    if (threadIdx.x == 0) {
        out[blockIdx.x] = partial;
        __threadfence();
        is_last = atomicInc(&retired, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    float mine = 0.0f;
    for (unsigned k = threadIdx.x; k < gridDim.x; k += blockDim.x) mine += out[k];
    float total = block_sum(mine);
    if (threadIdx.x == 0) {
        out[0] = total;
        retired = 0;
    }
}

__global__ void with_workspace(const float* a, float* b, unsigned* c, float* d, int n) {
    float mine = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += a[i];
    float partial = block_sum(mine);
    bool arrived_last = false;
    if (threadIdx.x == 0) {
        b[blockIdx.x] = partial;
        __threadfence();
        arrived_last = atomicAdd(c, 1) == gridDim.x - 1;
        __threadfence();
    }
    if (__syncthreads_or(arrived_last)) {
        float total = block_sum(threadIdx.x < gridDim.x ? b[threadIdx.x] : 0.0f);
        if (threadIdx.x == 0) *d = total;
    }
}
