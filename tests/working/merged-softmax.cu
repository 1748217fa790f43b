// The softmax of each row, by one warp, in one pass for the maximum and the sum.
__global__ void softmax(const float *in, float *out, int rows, int columns)
{
    const float *row = in + blockIdx.x * columns;
    float top = -1e30f, sum = 0;
    for (int c = threadIdx.x; c < columns; c += 32) {
        float next = fmaxf(top, row[c]);
        sum = sum * expf(top - next) + expf(row[c] - next);
        top = next;
    }
    for (int gap = 16; gap > 0; gap /= 2) {
        float other_top = __shfl_xor_sync(0xffffffff, top, gap);
        float other_sum = __shfl_xor_sync(0xffffffff, sum, gap);
        float next = fmaxf(top, other_top);
        float own = sum * expf(top - next);
        float other = other_sum * expf(top - next);
        sum = own + other;
        top = next;
    }
    for (int c = threadIdx.x; c < columns; c += 32)
        out[blockIdx.x * columns + c] = expf(row[c] - top) / sum;
}
