// One thread of each block adds up its share of the input, for the block's own slot.
#ifndef SLOT
#define SLOT blockIdx.x
#endif
#ifndef STRIDE
#define STRIDE gridDim.x
#endif

__global__ void sum(const int* in, int* out, int n) {
    if (threadIdx.x > 0) return;
#ifdef IN_PLACE
    int& total = out[SLOT];
#else
    int total = 0;
#endif
    for (int i = blockIdx.x; i < n; i += STRIDE) total += in[i];
    out[SLOT] = total;
}
