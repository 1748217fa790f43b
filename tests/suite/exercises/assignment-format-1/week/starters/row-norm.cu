__global__ void row_norm(const float* in, float* out, int rows, int columns) {
    const float* row = in + blockIdx.x * columns;
    float squares = 0.0f;
    for (int c = threadIdx.x; c < columns; c += 32) squares += row[c] * row[c];
    if (threadIdx.x == 0) out[blockIdx.x] = sqrtf(squares);
}
