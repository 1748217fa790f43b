// An inclusive scan of 16 numbers in three launches. It notes each of its runs in the file named.
#include <cstdio>
#include <vector>

constexpr int BLOCK = 4, BLOCKS = 4, N = BLOCK * BLOCKS;

__global__ void scan_shares(const int *in, int *out, int *totals)
{
    __shared__ int slots[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    slots[t] = in[i];
    __syncthreads();
    for (int stride = 1; stride < BLOCK; stride *= 2) {
        int left = t >= stride ? slots[t - stride] : 0;
        __syncthreads();
        slots[t] += left;
        __syncthreads();
    }
    out[i] = slots[t];
    if (t == BLOCK - 1)
        totals[blockIdx.x] = slots[t];
}

__global__ void make_offsets(int *totals)
{
    int before = 0;
    for (int block = 0; block < BLOCKS; block++) {
        int own = totals[block];
        totals[block] = before;
        before = own;
    }
}

__global__ void add_offsets(int *out, const int *offsets)
{
    out[blockIdx.x * BLOCK + threadIdx.x] += offsets[blockIdx.x];
}

int main(int argc, char **argv)
{
    if (FILE *log = argc > 1 ? fopen(argv[1], "a") : nullptr) {
        fputs("run\n", log);
        fclose(log);
    }
    std::vector<int> values(N);
    for (int i = 0; i < N; i++)
        values[i] = i + 1;
    int *in, *scratch, *out, *totals;
    cudaMalloc(&in, N * sizeof(int));
    cudaMalloc(&scratch, N * sizeof(int));
    cudaMalloc(&out, N * sizeof(int));
    cudaMalloc(&totals, BLOCKS * sizeof(int));
    cudaMemcpy(in, values.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    scan_shares<<<BLOCKS, BLOCK>>>(in, scratch, totals);
    make_offsets<<<1, 1>>>(totals);
    cudaMemcpy(out, scratch, N * sizeof(int), cudaMemcpyDeviceToDevice);
    add_offsets<<<BLOCKS, BLOCK>>>(out, totals);
    cudaMemcpy(values.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d\n", values[N - 1]);
}
