// The first row of `counts` has the whole histogram, and each later row has one block's.
constexpr int BINS = 16;

__global__ void histogram(const int* in, int* counts, int n) {
    __shared__ int own[BINS];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (t < BINS) own[t] = 0;
    __syncthreads();
    if (i < n) atomicAdd(&own[in[i]], 1);
    __syncthreads();
    if (t < BINS) {
        counts[(blockIdx.x + 1) * BINS + t] = own[t];
        atomicAdd(&counts[t], own[t]);
    }
}
