// Each block leaves a histogram of its own, for the host to add up.
__global__ void histogram(const int* in, int* counts, int n, int bins) {
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
        int count = 0;
        for (int i = blockIdx.x; i < n; i += gridDim.x) count += in[i] == bin;
#ifdef BIN_MAJOR
        counts[bin * gridDim.x + blockIdx.x] = count;
#else
        counts[blockIdx.x * bins + bin] = count;
#endif
    }
}
