#include <cassert>

constexpr int BLOCK = 8;

// The inclusive scan of `in`, by one block.
__global__ void scan(const int *in, int *out, int n)
{
    assert(n <= BLOCK);
    __shared__ int slots[BLOCK];
    int t = threadIdx.x;
    slots[t] = t < n ? in[t] : 0;
    __syncthreads();

    for (int stride = 1; stride < BLOCK; stride *= 2) {
        if (t >= stride)
            slots[t] += slots[t - stride];
        __syncthreads();
    }
    if (t < n)
        out[t] = slots[t];
}
