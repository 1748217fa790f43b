// A SUM THAT IS RIGHT ON EVERY RUN, SO FAR
//
// Each thread loads one value into shared memory, and a tree adds them up. A GPU often
// gives the right answer, but nothing makes it do so. Make the sum right in whatever
// order the threads run.
//
// The host calls kernel<<<blocks, 256>>>(in, out, n) for any n from 1 up, with enough
// blocks to give each element a thread. It does not clear `out` first, and afterwards
// adds up the blocks' results.

extern "C" __global__ void kernel(const float* in, float* out, int n) {
    __shared__ float cell[256];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : 0.0f;
    __syncthreads();  // every slot is filled
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}
