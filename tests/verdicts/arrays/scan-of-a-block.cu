// Blelloch's scan, as textbooks give it: n is a block's share, two values for each thread.
// SEGMENTS gives each block a share of its own. RACY leaves out a barrier. With ONE_GUARD, n guards
// the stores and so is meant to vary, and the loads are wrong to ignore it.
__global__ void prescan(float* out, const float* in, int n) {
    extern __shared__ float sums[];
    int t = threadIdx.x;
#ifdef SEGMENTS
    in += blockIdx.x * n;
    out += blockIdx.x * n;
#endif
    sums[2 * t] = in[2 * t];
    sums[2 * t + 1] = in[2 * t + 1];

    int gap = 1;
    for (int pairs = n / 2; pairs > 0; pairs /= 2, gap *= 2) {
        __syncthreads();
        int right = gap * (2 * t + 2) - 1;
        if (t < pairs) sums[right] += sums[right - gap];
    }
    if (t == 0) sums[n - 1] = 0;
    for (int pairs = 1; pairs < n; pairs *= 2) {
        gap /= 2;
        __syncthreads();
        int right = gap * (2 * t + 2) - 1;
        if (t < pairs) {
            float left = sums[right - gap];
            sums[right - gap] = sums[right];
            sums[right] += left;
        }
    }
#ifndef RACY
    __syncthreads();
#endif
    for (int i = t; i < 2 * blockDim.x; i += blockDim.x) {
#ifdef ONE_GUARD
        if (i >= n) break;
#endif
        out[i] = sums[i];
    }
}
