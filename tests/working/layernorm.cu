// Normalises each row, by one thread.
__global__ void layernorm(const float *in, float *out, int rows, int columns)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows)
        return;
    const float *row = in + r * columns;
    float mean = 0;
    for (int c = 0; c < columns; c++)
        mean += row[c];
    mean /= columns;

    float squares = 0;
    for (int c = 0; c < columns; c++) {
        float step = row[c] - mean;
        squares += step * step;
    }
    float variance = squares / columns;
    float scale = 1 / (variance + 1e-5f);
    for (int c = 0; c < columns; c++)
        out[r * columns + c] = (row[c] - mean) * scale;
}
