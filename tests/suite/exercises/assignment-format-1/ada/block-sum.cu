// A SUM FOR EACH BLOCK
//
// This tree works when every block is full and has 256 threads. Make it right
// for any length and any block size.
//
// The host calls block_sum<<<blocks, threads, 4 * threads>>>(in, out, n) for
// any n from 1 up and from 6 to 1000 threads, with enough blocks to give each
// element a thread. It does not clear `out` first, and afterwards adds up the
// blocks' results.

__global__ void block_sum(const float* in, float* out, int n) {
    extern __shared__ float slots[];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;
    slots[t] = i < n ? in[i] : 0;
    __syncthreads();

    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) slots[t] += slots[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = slots[0];
}
