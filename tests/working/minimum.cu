#include <limits.h>

// The least element of each block's share.
__global__ void minimum(const int *in, int *out, int n)
{
    __shared__ int slots[64];
    int t = threadIdx.x;
    int least = INT_MAX;
    for (int i = blockIdx.x * 64 + t; i < n; i += gridDim.x * 64)
        least = min(least, in[i]);
    slots[t] = least;
    __syncthreads();

    for (int gap = 32; gap > 1; gap /= 2) {
        if (t < gap && slots[t + gap] < slots[t])
            slots[t] = slots[t + gap];
        __syncthreads();
    }
    if (t == 0) {
        if (slots[1] > slots[0])
            slots[0] = slots[1];
        out[blockIdx.x] = slots[0];
    }
}
