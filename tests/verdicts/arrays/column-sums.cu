// Correct. It gives a sum for each column of a square matrix, whose one size is its side.
__global__ void down_columns(const float* m, float* totals, size_t side) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= side) return;
    float total = 0;
    for (size_t r = 0; r < side; r++) total += m[r * side + c];
    totals[c] = total;
}
