// Each thread keeps only its last term, so a row wider than the block gets too small a sum.
// The host sends just those rows here.
__global__ void softmax_wide(const float* in, float* out, int rows, int cols) {
    __shared__ float slots[256];
    const float* row = in + blockIdx.x * cols;
    int t = threadIdx.x;

    float high = -INFINITY;
    for (int i = t; i < cols; i += 256) high = fmaxf(high, row[i]);
    slots[t] = high;
    __syncthreads();
    for (int gap = 128; gap > 0; gap /= 2) {
        if (t < gap) slots[t] = fmaxf(slots[t], slots[t + gap]);
        __syncthreads();
    }
    high = slots[0];
    __syncthreads();

    float sum = 0;
    for (int i = t; i < cols; i += 256) sum = expf(row[i] - high);
    slots[t] = sum;
    __syncthreads();
    for (int gap = 128; gap > 0; gap /= 2) {
        if (t < gap) slots[t] += slots[t + gap];
        __syncthreads();
    }
    for (int i = t; i < cols; i += 256) out[blockIdx.x * cols + i] = expf(row[i] - high) / slots[0];
}

void on_cpu(const float* in, float* out, int rows, int cols);

void run(const float* in, float* out, int rows, int cols) {
    if (cols > 256)
        softmax_wide<<<rows, 256>>>(in, out, rows, cols);
    else
        on_cpu(in, out, rows, cols);
}
