// One thread of each block adds its share of the input to the block's own slot.
#ifndef SLOT
#define SLOT blockIdx.x
#endif
#ifndef STRIDE
#define STRIDE gridDim.x
#endif

__global__ void sum(const int* in, int* out, int n) {
    if (threadIdx.x > 0) return;
    out[SLOT] = 0;
    for (int i = blockIdx.x; i < n; i += STRIDE) out[SLOT] += in[i];
}
