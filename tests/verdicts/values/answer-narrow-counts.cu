// An answer to histogram-counts-before-clear that keeps two 16-bit counts in each shared word.
extern "C" __global__ void kernel(const int* in, int* out, int n) {
    __shared__ unsigned pairs[128];
    int t = threadIdx.x;
    pairs[t] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&pairs[in[i] / 2], 1u << in[i] % 2 * 16);
    __syncthreads();
    atomicAdd(&out[2 * t], pairs[t] & 0xffff);
    atomicAdd(&out[2 * t + 1], pairs[t] >> 16);
}
