// A correct exclusive scan, in which each launch is one level of the tree.
constexpr int THREADS = 256;

__global__ void up(int* a, int d, int jobs) {
    int job = blockIdx.x * blockDim.x + threadIdx.x;
    if (job >= jobs) return;
    int i = job * 2 * d;
    a[i + 2 * d - 1] += a[i + d - 1];
}

__global__ void down(int* a, int d, int jobs) {
    int job = blockIdx.x * blockDim.x + threadIdx.x;
    if (job >= jobs) return;
    int i = job * 2 * d;
    int left = a[i + d - 1];
    a[i + d - 1] = a[i + 2 * d - 1];
    a[i + 2 * d - 1] += left;
}

// `values` has room for n rounded up to a power of two.
void exclusive_scan(int* values, int n) {
    int padded = 1;
    while (padded < n) padded *= 2;
    for (int d = 1; d < padded / 2; d *= 2) {
        int jobs = padded / (2 * d);
        up<<<(jobs + THREADS - 1) / THREADS, THREADS>>>(values, d, jobs);
    }
    cudaMemset(values + padded - 1, 0, sizeof(int));
    for (int d = padded / 2; d >= 1; d /= 2) {
        int jobs = padded / (2 * d);
        down<<<(jobs + THREADS - 1) / THREADS, THREADS>>>(values, d, jobs);
    }
}
