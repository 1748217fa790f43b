// Correct kernels, under hosts that give them the wrong grid.
__global__ void column_sums(const float* m, float* totals, int n) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= n) return;
    float total = 0;
    for (int r = 0; r < n; r++) total += m[r * n + c];
    totals[c] = total;
}

void with_a_capped_grid(const float* m, float* totals) {
    int n = 4096, blocks = n / 128;
    if (blocks > 8) blocks = 8;
    column_sums<<<blocks, 128>>>(m, totals, n);
}

__global__ void row_sums(const float* m, float* totals, int R, int C) {
    float total = 0;
    for (int c = 0; c < C; c++) total += m[blockIdx.x * C + c];
    totals[blockIdx.x] = total;
}

void with_a_block_for_each_column(const float* m, float* totals, int R, int C) {
    row_sums<<<C, 1>>>(m, totals, R, C);
}
