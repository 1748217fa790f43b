// lab check --op sum
// Kahan's sum, and a wider accumulator than the data.

__global__ void kahan(const float* in, float* out, int n) {
    float sum = 0.0f, lost = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float term = in[i] - lost;
        float next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void widened(const float* in, double* out, long n) {
    double sum = 0.0;
    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += in[i];
    atomicAdd(out, sum);
}

__global__ void widened_integers(const int* in, long long* out, int n) {
    __shared__ long long cell[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}
