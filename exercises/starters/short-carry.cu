constexpr int BLOCK = 32;
constexpr int TILE = 2 * BLOCK;

// Blelloch's exclusive scan of TILE slots, in place. The whole block calls it.
__device__ void scan_tile(int* slots) {
    int t = threadIdx.x;
    for (int stride = 1; stride < TILE; stride *= 2) {
        int right = 2 * stride * (t + 1) - 1;
        if (right < TILE) slots[right] += slots[right - stride];
        __syncthreads();
    }
    if (t == 0) slots[TILE - 1] = 0;
    __syncthreads();
    for (int stride = TILE / 2; stride > 0; stride /= 2) {
        int right = 2 * stride * (t + 1) - 1;
        if (right < TILE) {
            int left_sum = slots[right - stride];
            slots[right - stride] = slots[right];
            slots[right] += left_sum;
        }
        __syncthreads();
    }
}

__global__ void scan(const int* in, int* out, int n) {
    __shared__ int slots[TILE];
    int t = threadIdx.x;
    int carry = 0;  // the sum of the tiles so far
    for (int start = 0; start < n; start += TILE) {
        for (int k = t; k < TILE; k += BLOCK) slots[k] = start + k < n ? in[start + k] : 0;
        __syncthreads();
        scan_tile(slots);
        for (int k = t; k < TILE && start + k < n; k += BLOCK) out[start + k] = carry + slots[k];
        carry += slots[TILE - 1];
        __syncthreads();
    }
}
