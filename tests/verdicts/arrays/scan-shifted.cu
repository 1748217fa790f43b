// An exclusive scan of one block, which shifts its input as it loads and never reads the last value.
__global__ void scan(float* out, const float* in, int n) {
    __shared__ float sums[256];
    int t = threadIdx.x;
    sums[t] = t > 0 ? in[t - 1] : 0;
    for (int gap = 1; gap < n; gap *= 2) {
        __syncthreads();
        float left = t >= gap ? sums[t - gap] : 0;
        __syncthreads();
        sums[t] += left;
    }
    out[t] = sums[t];
}
