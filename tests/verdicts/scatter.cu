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

// Two of its inputs are read only where `keep` is set.
__global__ void compact(const int* in, const int* keep, const int* place, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && keep[i]) out[place[i]] = in[i];
}
