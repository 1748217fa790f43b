// lab check --op sum
// A double-precision atomic add, built from compare-and-swap.

__device__ void add(double* address, double value) {
    unsigned long long* word = (unsigned long long*)address;
    unsigned long long seen = *word, expected;
    do {
        expected = seen;
        seen = atomicCAS(word, expected, __double_as_longlong(value + __longlong_as_double(expected)));
    } while (seen != expected);
}

__global__ void accumulate(const double* values, int n, double* total) {
    double mine = 0.0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += values[i];
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    if (threadIdx.x % 32 == 0) add(total, mine);
}
