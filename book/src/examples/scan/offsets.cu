#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

constexpr int BLOCK = 4;

// Each block scans its share of `values` in place, and writes one element of `totals`.
__global__ void scan_shares(int *values, int *totals, int n)
{
    __shared__ int slots[BLOCK];
    int t = threadIdx.x;
    int i = blockIdx.x * BLOCK + t;
    slots[t] = i < n ? values[i] : 0;
    __syncthreads();

    for (int stride = 1; stride < BLOCK; stride *= 2) {
        int earlier = t >= stride ? slots[t - stride] : 0;
        __syncthreads();
        slots[t] += earlier;
        __syncthreads();
    }
    if (i < n)
        values[i] = slots[t];
    if (t == BLOCK - 1)
        totals[blockIdx.x] = slots[t];
}

// `totals` has been scanned.
__global__ void add_offsets(int *values, const int *totals, int n)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n)
        values[i] += totals[blockIdx.x];
}

// The inclusive scan of any number of values on the device, in place.
void scan(int *values, int n)
{
    int blocks = (n + BLOCK - 1) / BLOCK;
    int *totals;
    cudaMalloc(&totals, blocks * sizeof(int));
    scan_shares<<<blocks, BLOCK>>>(values, totals, n);
    if (blocks > 1) {
        scan(totals, blocks);
        add_offsets<<<blocks, BLOCK>>>(values, totals, n);
    }
    cudaFree(totals);
}

// Scans 1, 2, 3 and so on, up to the argument or to 12.
int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 12;
    size_t bytes = n * sizeof(int);
    std::vector<int> numbers(n);
    std::iota(numbers.begin(), numbers.end(), 1);

    int *values;
    cudaMalloc(&values, bytes);
    cudaMemcpy(values, numbers.data(), bytes, cudaMemcpyHostToDevice);
    scan(values, n);
    cudaMemcpy(numbers.data(), values, bytes, cudaMemcpyDeviceToHost);
    cudaFree(values);

    for (int i = 0; i < n; i++)
        printf("%d%c", numbers[i], i + 1 < n ? ' ' : '\n');
}
