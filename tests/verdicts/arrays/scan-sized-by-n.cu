// Blelloch's scan, right for a power of two. The length, and not the block, says how much of `sums`
// it uses. With FLIP at 1, neighbours change places as they are loaded.
#ifndef FLIP
#define FLIP 0
#endif

constexpr int THREADS = 128;

__global__ void scan(const int* in, int* out, int n) {
    __shared__ int sums[THREADS];
    int t = threadIdx.x;
    if (t < n) sums[t ^ FLIP] = in[t];
    for (int gap = 1; gap < n; gap *= 2) {
        __syncthreads();
        int right = 2 * gap * (t + 1) - 1;
        if (right < n) sums[right] += sums[right - gap];
    }
    __syncthreads();
    if (t == 0) sums[n - 1] = 0;
    for (int gap = n / 2; gap > 0; gap /= 2) {
        __syncthreads();
        int right = 2 * gap * (t + 1) - 1;
        if (right < n) {
            int left = sums[right - gap];
            sums[right - gap] = sums[right];
            sums[right] += left;
        }
    }
    __syncthreads();
    if (t < n) out[t] = sums[t];
}
