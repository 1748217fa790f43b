// lab check --op sum
// The result, the length and the input in variables, where others have parameters.

__device__ float total = 0.0f;
__constant__ int length;
__managed__ int values[1000], answer;

__global__ void into_a_variable(const float* in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&total, in[i]);
}

__global__ void constant_length(const int* in, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length) atomicAdd(out, in[i]);
}

__global__ void all_managed() {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 1000) atomicAdd(&answer, values[i]);
}

void set_length(int n) { cudaMemcpyToSymbol(length, &n, sizeof n); }
