__device__ float warp_sum(float value)
{
    for (int gap = 16; gap > 0; gap /= 2)
        value += __shfl_xor_sync(0xffffffff, value, gap);
    return value;
}

// The softmax of each row, by one block.
__global__ void softmax(const float *in, float *out, int rows, int columns)
{
    __shared__ float sums[32];
    const float *row = in + blockIdx.x * columns;
    int t = threadIdx.x;
    float top = row[0];
    for (int c = 1; c < columns; c++)
        top = fmaxf(top, row[c]);

    float sum = 0;
    for (int c = t; c < columns; c += blockDim.x)
        sum += expf(row[c] - top);
    sum = warp_sum(sum);
    if (t % 32 == 0)
        sums[t / 32] = sum;
    __syncthreads();
    if (t < 32)
        sum = warp_sum(t % 32 < blockDim.x / 32 ? sums[t % 32] : 0);

    for (int c = t; c < columns; c += blockDim.x)
        out[blockIdx.x * columns + c] = expf(row[c] - top) / sum;
}
