// Programs whose results do not lie as plain arrays do. The argument names the one to run.
#include <cstdio>
#include <cstring>

constexpr int ROWS = 3, COLUMNS = 4, PITCH = 8, BINS = 4, BLOCKS = 2;
const int DATA[ROWS][COLUMNS] = {{1, 2, 3, 0}, {2, 3, 1, 1}, {2, 1, 3, 2}};

__global__ void scan_rows(const int* in, int* out, int rows, int columns, int pitch, int negated) {
    int row = threadIdx.x, sum = 0;
    for (int column = 0; column < columns && row < rows; column++) {
        int value = in[row * pitch + column];
        sum += row == negated && column == 2 ? -value : value;
        out[row * pitch + column] = sum;
    }
}

// It counts row 1 twice.
__global__ void count_rows(const int* in, int* counts, int rows, int columns, int bins) {
    int row = blockIdx.x;
    if (row < rows) atomicAdd(&counts[row * bins + in[row * columns + threadIdx.x]], 1 + (row == 1));
}

// Block 0 counts block 1's share too.
__global__ void count_shares(const int* in, int* counts, int n, bool is_bin_major) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x) {
        int slot = is_bin_major ? in[i] * gridDim.x + blockIdx.x : blockIdx.x * BINS + in[i];
        atomicAdd(&counts[slot], 1);
    }
}

void scan_pitched() {
    int *in, *out, sums[ROWS][COLUMNS];
    size_t pitch, width = sizeof DATA[0];
    cudaMallocPitch(&in, &pitch, width, ROWS);
    cudaMallocPitch(&out, &pitch, width, ROWS);
    cudaMemcpy2D(in, pitch, DATA, width, width, ROWS, cudaMemcpyHostToDevice);
    scan_rows<<<1, ROWS>>>(in, out, ROWS, COLUMNS, pitch / sizeof(int), 2);
    cudaMemcpy2D(sums, width, out, pitch, width, ROWS, cudaMemcpyDeviceToHost);
    printf("%d\n", sums[2][2]);
}

// This one is right.
void scan_padded() {
    int *in, *out, padded[ROWS][PITCH] = {};
    for (int row = 0; row < ROWS; row++) memcpy(padded[row], DATA[row], sizeof DATA[row]);
    cudaMalloc(&in, sizeof padded);
    cudaMalloc(&out, sizeof padded);
    cudaMemcpy(in, padded, sizeof padded, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, sizeof padded);
    scan_rows<<<1, ROWS>>>(in, out, ROWS, COLUMNS, PITCH, -1);
    cudaMemcpy(padded, out, sizeof padded, cudaMemcpyDeviceToHost);
    printf("%d\n", padded[2][0]);
}

void count(bool is_by_row, bool is_bin_major) {
    int *in, *counts, fetched[ROWS * BINS];
    size_t bytes = (is_by_row ? ROWS : BLOCKS) * BINS * sizeof(int);
    cudaMalloc(&in, sizeof DATA);
    cudaMalloc(&counts, bytes);
    cudaMemcpy(in, DATA, sizeof DATA, cudaMemcpyHostToDevice);
    cudaMemset(counts, 0, bytes);
    if (is_by_row) count_rows<<<ROWS, COLUMNS>>>(in, counts, ROWS, COLUMNS, BINS);
    else count_shares<<<BLOCKS, 6>>>(in, counts, ROWS * COLUMNS, is_bin_major);
    cudaMemcpy(fetched, counts, bytes, cudaMemcpyDeviceToHost);
    printf("%d\n", fetched[0]);
}

int main(int, char** argv) {
    auto is = [&](const char* name) { return strcmp(argv[1], name) == 0; };
    if (is("pitched")) scan_pitched();
    else if (is("padded")) scan_padded();
    else count(is("by-row"), is("bin-major"));
}
