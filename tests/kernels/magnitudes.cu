// lab check --op max-abs
// Magnitudes are never negative, so zero is the identity and their bits order as integers.

__global__ void infinity_norm(const float* x, float* norm, int n) {
    float best = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        best = fmaxf(best, fabsf(x[i]));
    for (int bit = 16; bit > 0; bit /= 2) best = fmaxf(best, __shfl_xor_sync(~0u, best, bit));
    if (threadIdx.x % 32 == 0) atomicMax((int*)norm, __float_as_int(best));
}
