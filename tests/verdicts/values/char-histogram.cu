// A `char` is signed, so a byte above 127 is a negative index unless it is cast.
#ifndef BYTE
#define BYTE unsigned char
#endif

__global__ void count_bytes(const char* text, unsigned* counts, int n) {
    __shared__ unsigned tally[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) tally[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&tally[(BYTE)text[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], tally[bin]);
}
