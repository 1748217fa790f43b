// Right if no index comes twice, which is what the caller of a scatter promises.
__global__ void scatter(const float* in, const int* index, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[index[i]] = in[i];
}

// It adds, so it expects an index to come again.
__global__ void accumulate(const float* in, const int* index, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[index[i]] += in[i];
}

// Pairs of indices collide, whatever they are.
__global__ void halved(const float* in, const int* index, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[index[i] / 2] = in[i];
}
