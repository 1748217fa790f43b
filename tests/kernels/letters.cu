// lab check --op histogram
// Histograms whose values are not the indices of their bins.

__global__ void four_letters_a_bin(const char* text, int n, unsigned* counts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int letter = text[i] - 'a';
    if (letter >= 0 && letter < 26) atomicAdd(&counts[letter / 4], 1);
}

__global__ void by_decade(const int* ages, int n, int* counts, int bins) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[min(ages[i] / 10, bins - 1)], 1);
}
