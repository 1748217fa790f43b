// lab check --op sum
// Trees in global memory, which overwrite their input.

__global__ void into_partials(int* data, int* partials, int n) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap && i + gap < n) data[i] += data[i + gap];
        __syncthreads();
    }
    if (t == 0) partials[blockIdx.x] = data[i];
}

__global__ void left_in_place(float* data, int n) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    for (int gap = 1; gap < blockDim.x; gap *= 2) {
        if (t % (2 * gap) == 0 && i + gap < n) data[i] += data[i + gap];
        __syncthreads();
    }
}

// One block, two elements a thread, and no length: the launch decides it.
__global__ void one_block(float* input, float* output) {
    for (unsigned gap = blockDim.x; gap >= 1; gap /= 2) {
        if (threadIdx.x < gap) input[threadIdx.x] += input[threadIdx.x + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0) *output = input[0];
}
