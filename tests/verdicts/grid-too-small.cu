// The kernel is correct, but its host's 256 blocks of 512 elements cannot cover 2^24.
const int THREADS = 256;

__global__ void total(const float* in, float* partials, int n) {
    extern __shared__ float sums[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + t;
    float sum = 0.0f;
    if (i < n) sum = in[i];
    if (i + blockDim.x < n) sum += in[i + blockDim.x];
    sums[t] = sum;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) sums[t] += sums[t + gap];
        __syncthreads();
    }
    if (t == 0) partials[blockIdx.x] = sums[0];
}

int main() {
    const int N = 1 << 24;
    int blocks = 256;
    float *in, *partials;
    cudaMalloc(&in, N * sizeof(float));
    cudaMalloc(&partials, blocks * sizeof(float));
    cudaMemset(in, 0, N * sizeof(float));
    total<<<blocks, THREADS, THREADS * sizeof(float)>>>(in, partials, N);
}
