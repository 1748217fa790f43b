// One thread a block, each adding every gridDim.x-th element.
__global__ void sum(const float* in, float* out, int n) {
    if (threadIdx.x != 0) return;
    float partial = 0.0f;
    for (int i = blockIdx.x; i < n; i += gridDim.x) partial += in[i];
    atomicAdd(out, partial);
}
