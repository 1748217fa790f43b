// One thread of each block makes a histogram of the block's own, for the host to add up.
#ifdef BIN_MAJOR
#define SLOT(bin) (bin * gridDim.x + blockIdx.x)
#else
#define SLOT(bin) (blockIdx.x * bins + bin)
#endif
#ifndef STRIDE
#define STRIDE gridDim.x
#endif

__global__ void histogram(const int* in, int* counts, int n, int bins) {
    if (threadIdx.x > 0) return;
    for (int bin = 0; bin < bins; bin++) counts[SLOT(bin)] = 0;
    for (int i = blockIdx.x; i < n; i += STRIDE) counts[SLOT(in[i])]++;
}
