// Kernels on a square matrix, whose one size is its side.
#include <cmath>

#ifndef LAST
#define LAST (n - 1)
#endif

__global__ void a_thread_to_a_row(const float* m, float* totals, int n) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= n) return;
    float total = 0;
    for (int c = 0; c <= LAST; c++) total += m[r * n + c];
    totals[r] = total;
}

__global__ void a_warp_to_a_row(const float* m, float* totals, int n) {
    int r = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    if (r >= n) return;
    float total = 0;
    for (int c = threadIdx.x % 32; c <= LAST; c += 32) total += m[r * n + c];
    for (int gap = 16; gap > 0; gap /= 2) total += __shfl_down_sync(0xffffffff, total, gap);
    if (threadIdx.x % 32 == 0) totals[r] = total;
}

__global__ void softmax(const float* m, float* out, int n) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= n) return;
    float most = -INFINITY, total = 0;
    for (int c = 0; c < n; c++) most = fmaxf(most, m[r * n + c]);
    for (int c = 0; c <= LAST; c++) total += expf(m[r * n + c] - most);
    for (int c = 0; c < n; c++) out[r * n + c] = expf(m[r * n + c] - most) / total;
}
