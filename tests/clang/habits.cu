// Kernels whose verdicts rest on the size of a type, or on a function's last digit. The includes
// are of the kind that a course's files keep and never use.
#include <bits/stdc++.h>
#include <helper_cuda.h>
#include <omp.h>

#include "wb.h"

__global__ void sum_of_longs(const long *in, long *out, int n)
{
    if (threadIdx.x > 0 || blockIdx.x > 0) return;
    long sum = 0;
    for (int i = 0; i < n; i++) sum += in[i];
    *out = sum;
}

__global__ void argmax_into_size_t(const float *in, size_t *out, size_t n)
{
    if (threadIdx.x > 0 || blockIdx.x > 0) return;
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < n; i++)
        if (best == size_t(-1) || in[i] > in[best]) best = i;
    *out = best;
}

// On a GPU, the logarithm of 64 is just below 6.
__global__ void levels_by_logarithm(const float *in, float *out, int n)
{
    __shared__ float slots[64];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    slots[t] = i < n ? in[i] : 0;
    __syncthreads();

    int steps = log2((double)blockDim.x);
    for (int step = 0; step < steps; step++) {
        if (t % (2 << step) == 0) slots[t] += slots[t + (1 << step)];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = slots[0];
}
