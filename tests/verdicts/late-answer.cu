// The last of 16 blocks writes the answer, and leaves out one partial.
#define BLOCKS 16

__device__ unsigned tickets = 0;

__global__ void total(const int* in, volatile int* partials, int* out, int n) {
    int mine = 0;
    for (int i = blockIdx.x; i < n; i += gridDim.x) mine += in[i];
    partials[blockIdx.x] = mine;
    __threadfence();
    if (atomicInc(&tickets, BLOCKS - 1) != BLOCKS - 1) return;
    __threadfence();
    int all = 0;
    for (int block = 1; block < BLOCKS; block++) all += partials[block];
    *out = all;
}

void run(const int* in, int* partials, int* out) { total<<<BLOCKS, 1>>>(in, partials, out, 1000); }
