// A dot product in doubles, with a shuffle tree in each warp.
__global__ void dot(const double *a, const double *b, double *out, int n)
{
    double sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += a[i] * b[i];
    for (int gap = 16; gap > 0; gap /= 2)
        sum += __shfl_up_sync(0xffffffff, sum, gap);
    if (threadIdx.x % 32 == 0)
        atomicAdd(out, sum);
}
