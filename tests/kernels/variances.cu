// lab check --op variance
// Welford's merges, two passes in one block, and deviations from a mean found earlier.

__global__ void welford(const double* x, int n, int* counts, double* means, double* m2s) {
    __shared__ int count[128];
    __shared__ double mean[128], m2[128];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    count[t] = i < n;
    mean[t] = i < n ? x[i] : 0.0;
    m2[t] = 0.0;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap && count[t + gap] > 0) {
            double a = count[t], b = count[t + gap], delta = mean[t + gap] - mean[t];
            mean[t] += delta * b / (a + b);
            m2[t] += m2[t + gap] + delta * delta * a * b / (a + b);
            count[t] += count[t + gap];
        }
        __syncthreads();
    }
    if (t == 0) {
        counts[blockIdx.x] = count[0];
        means[blockIdx.x] = mean[0];
        m2s[blockIdx.x] = m2[0];
    }
}

__device__ double everyone(double mine) {
    __shared__ double total;
    if (threadIdx.x == 0) total = 0.0;
    __syncthreads();
    atomicAdd(&total, mine);
    __syncthreads();
    double all = total;
    __syncthreads();
    return all;
}

__global__ void two_pass(const double* x, double* out, int n) {
    double sum = 0.0, squares = 0.0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += x[i];
    double mean = everyone(sum) / n;
    for (int i = threadIdx.x; i < n; i += blockDim.x) squares += (x[i] - mean) * (x[i] - mean);
    squares = everyone(squares);
    if (threadIdx.x == 0) *out = squares / n;
}

__global__ void deviations(const float* x, float mean, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float mine = i < n ? (x[i] - mean) * (x[i] - mean) : 0.0f;
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    if (threadIdx.x % 32 == 0) atomicAdd(out, mine);
}

__global__ void moments(const float* x, double* first, double* second, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    atomicAdd(first, (double)x[i]);
    atomicAdd(second, (double)x[i] * x[i]);
}
