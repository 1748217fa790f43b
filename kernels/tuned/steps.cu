// The way from the fixed sum to the tuned one, a change at a time. `lab bench --steps` times
// them. The first three leave a partial for each block, and are launched again to add those.

#include "fold.cuh"

using Add = Sum<long long>;

// As many elements as it takes, so that the grid can suit the card and not the input.
__device__ long long strided_share(const long long *in, size_t n)
{
    long long total = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        total += in[i];
    return total;
}

TUNED_KERNEL sum_strided(const long long *__restrict__ in, size_t n, long long *out)
{
    __shared__ long long slots[MAX_BLOCK];

    unsigned t = threadIdx.x;
    slots[t] = strided_share(in, n);
    __syncthreads();
    for (unsigned gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap)
            slots[t] += slots[t + gap];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = slots[0];
}

__device__ void store_block_total(long long share, long long *out)
{
    __shared__ long long slots[MAX_BLOCK / WARP];
    long long total = across_block<Add>(share, slots);
    if (threadIdx.x == 0)
        out[blockIdx.x] = total;
}

TUNED_KERNEL sum_shuffled(const long long *__restrict__ in, size_t n, long long *out)
{
    store_block_total(strided_share(in, n), out);
}

TUNED_KERNEL sum_wide(const long long *__restrict__ in, size_t n, long long *out)
{
    store_block_total(fold_share<Add>(in, n), out);
}

// The textbook's single launch: each block takes a ticket, and the last adds the partials.
TUNED_KERNEL sum_ticketed(const long long *__restrict__ in, size_t n, long long *partials,
                          unsigned *tickets, long long *out)
{
    __shared__ long long slots[MAX_BLOCK / WARP];
    __shared__ bool is_last;

    unsigned t = threadIdx.x;
    store_block_total(fold_share<Add>(in, n), partials);
    if (t == 0) {
        __threadfence();
        // The count wraps round to zero, ready for the next launch.
        is_last = atomicInc(tickets, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (!is_last)
        return;

    long long total = across_block<Add>(t < gridDim.x ? partials[t] : 0, slots);
    if (t == 0)
        *out = total;
}
