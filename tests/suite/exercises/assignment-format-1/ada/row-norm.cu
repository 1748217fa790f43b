// THE LENGTH OF EACH ROW
//
// One warp takes each row, and each lane adds up some of its squares. Finish
// the kernel, so that it gives each row's Euclidean length.
//
// The host calls row_norm<<<blocks, 32>>>(in, out, rows, columns) for a matrix
// of any size, stored row by row, with a block for each row. It does not clear
// `out` first, and afterwards reads a value for each row.

__global__ void row_norm(const float* in, float* out, int rows, int columns) {
    const float* row = in + blockIdx.x * columns;
    float squares = 0.0f;
    for (int c = threadIdx.x; c < columns; c += 32) squares += row[c] * row[c];
    if (threadIdx.x == 0) out[blockIdx.x] = sqrtf(squares);
}
