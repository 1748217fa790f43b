// The sum of each column, by one thread.
__global__ void column_sums(const float *in, float *out, int rows, int columns)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= columns)
        return;
    float sum = 0;
    for (int r = 0; r < rows; r++) {
        int at = c * rows + r;
        sum += in[at];
    }
    out[c] = sum;
}
