// Counts each value in its own bin, with a private copy of the bins for each block.
__global__ void histogram(const int *in, int *counts, int n, int bins)
{
    extern __shared__ int own[];
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
        own[bin] = 0;
    __syncthreads();

    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int value = in[i];
        int bin = value % (bins - 1);
        atomicAdd(&own[bin], 1);
    }
    __syncthreads();

    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
        atomicAdd(&counts[bin], own[bin]);
}
