constexpr unsigned ALL_LANES = 0xffffffffu;

// Each lane gets the sum of the values up to its own.
__device__ int warp_scan(int value) {
    int lane = threadIdx.x % 32;
    for (int stride = 1; stride < 32; stride *= 2) {
        int earlier = __shfl_up_sync(ALL_LANES, value, stride);
        if (lane >= stride) value += earlier;
    }
    return value;
}

__global__ void scan(const int* in, int* out, int n) {
    int carry = 0;  // the sum of the tiles so far
    for (int start = 0; start < n; start += 32) {
        int i = start + threadIdx.x;
        int sum = warp_scan(i < n ? in[i] : 0);
        if (i < n) out[i] = carry + sum;
        carry += __shfl_sync(ALL_LANES, sum, 31);
    }
}
