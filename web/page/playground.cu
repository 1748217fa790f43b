// Each block adds up 256 values. A GPU often gets it right. Is it right?
__global__ void block_sum(const float *in, float *partials, int n) {
    __shared__ float slots[256];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    slots[t] = i < n ? in[i] : 0.0f;
    __syncthreads();

    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) {
            float other = slots[t + gap];
            slots[t] += other;
        }
    }

    if (t == 0) partials[blockIdx.x] = slots[0];
}
