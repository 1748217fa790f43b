// How often each whole number occurs. Each block counts its own elements, and
// fills one column of a table that has a row for each bin. The host then adds up
// every row with the sum from reduce.cu.

#include <stdint.h>

// The rows of counts are pitch bytes apart.
__global__ void bincount_kernel(int64_t size, int64_t nbins, size_t pitch,
                                const int64_t *in, int64_t *counts)
{
    extern __shared__ int bins[];

    unsigned t = threadIdx.x;
    unsigned i = blockIdx.x * blockDim.x + t;

    for (size_t bin = t; bin < nbins; bin += blockDim.x)
        bins[bin] = 0;
    __syncthreads();

    if (i < size)
        atomicAdd(&bins[in[i]], 1);
    __syncthreads();

    for (size_t bin = t; bin < nbins; bin += blockDim.x) {
        int64_t *row = (int64_t *)((char *)counts + bin * pitch);
        row[blockIdx.x] = bins[bin];
    }
}

// For more bins than shared memory holds: count straight into global memory, which
// the host has cleared.
__global__ void bincount_global(int64_t size, const int64_t *in,
                                unsigned long long *counts)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < size)
        atomicAdd(&counts[in[i]], 1);
}
