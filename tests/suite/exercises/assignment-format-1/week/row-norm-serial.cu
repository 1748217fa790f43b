#include <cmath>

// What the kernel should compute, written plainly. Students get this file too.
void row_norm(const float* in, float* out, int rows, int columns) {
    for (int row = 0; row < rows; row++) {
        float squares = 0.0f;
        for (int c = 0; c < columns; c++) squares += in[row * columns + c] * in[row * columns + c];
        out[row] = sqrtf(squares);
    }
}
