// Correct. Its stride is the size of the one grid that its host launches.
#define BLOCKS 64
#define THREADS 256

__global__ void total(const int* in, int* out, int n) {
    int mine = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += BLOCKS * THREADS) mine += in[i];
    atomicAdd(out, mine);
}

void run(const int* in, int* out) { total<<<BLOCKS, THREADS>>>(in, out, 1 << 24); }
