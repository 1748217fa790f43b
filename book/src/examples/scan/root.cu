#include <cassert>

constexpr int BLOCK = 8;

// The exclusive scan of `in`, by one block.
__global__ void scan(const int *in, int *out, int n)
{
    assert(n <= BLOCK);
    __shared__ int slots[BLOCK];
    int t = threadIdx.x;
    slots[t] = t < n ? in[t] : 0;
    __syncthreads();

    // Up: each node gets the sum of the inputs under it.
    for (int stride = 1; stride < BLOCK; stride *= 2) {
        int right = 2 * stride * (t + 1) - 1;
        int left = right - stride;
        if (right < BLOCK)
            slots[right] += slots[left];
        __syncthreads();
    }

    // Down: each node gets the sum of the inputs before it.
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        int right = 2 * stride * (t + 1) - 1;
        int left = right - stride;
        if (right < BLOCK) {
            int left_sum = slots[left];
            slots[left] = slots[right];
            slots[right] += left_sum;
        }
        __syncthreads();
    }
    if (t < n)
        out[t] = slots[t];
}
