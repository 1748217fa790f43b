// lab check --op sum
// Sixteen-bit floats: widened at once, added in pairs, and kept narrow to the end.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ void add_to(float* total, float mine) {
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    if (threadIdx.x % 32 == 0) atomicAdd(total, mine);
}

__global__ void widened(const __half* in, float* total, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    add_to(total, i < n ? __half2float(in[i]) : 0.0f);
}

__global__ void paired(const half2* in, float* total, int pairs) {
    half2 both = __float2half2_rn(0.0f);
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pairs; i += gridDim.x * blockDim.x)
        both = __hadd2(both, in[i]);
    add_to(total, __low2float(both) + __high2float(both));
}

__global__ void narrow(const __nv_bfloat16* in, __nv_bfloat16* partials, int n) {
    __shared__ __nv_bfloat16 cell[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    cell[t] = i < n ? in[i] : __float2bfloat16(0.0f);
    for (int gap = 128; gap > 0; gap /= 2) {
        __syncthreads();
        if (t < gap) cell[t] = __hadd(cell[t], cell[t + gap]);
    }
    if (t == 0) partials[blockIdx.x] = cell[0];
}
