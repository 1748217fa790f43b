// lab check --op sum
// CUB's block and warp collectives, in each of their algorithms.
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

template <int BLOCK_THREADS, int ITEMS_PER_THREAD>
__global__ void tiles(const int* in, int* out, int n) {
    using Reduce = cub::BlockReduce<int, BLOCK_THREADS>;
    __shared__ typename Reduce::TempStorage storage;
    int start = blockIdx.x * BLOCK_THREADS * ITEMS_PER_THREAD, items[ITEMS_PER_THREAD];
    cub::LoadDirectStriped<BLOCK_THREADS>(threadIdx.x, in + start, items, n - start, 0);
    int total = Reduce(storage).Sum(items);
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}

template __global__ void tiles<128, 4>(const int*, int*, int);

__global__ void partly_valid(const float* in, float* out, int n) {
    using Reduce = cub::BlockReduce<float, 96>;
    __shared__ Reduce::TempStorage storage;
    int start = blockIdx.x * 96;
    float mine;
    if (start + threadIdx.x < n) mine = in[start + threadIdx.x];
    float total = Reduce(storage).Sum(mine, n - start);
    if (threadIdx.x == 0) atomicAdd(out, total);
}

__global__ void raking(const double* in, double* out, int n) {
    typedef cub::BlockReduce<double, 256, cub::BLOCK_REDUCE_RAKING> Reduce;
    __shared__ Reduce::TempStorage storage;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double total = Reduce(storage).Sum(i < n ? in[i] : 0.0);
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}

__global__ void __launch_bounds__(128) warps(const float* in, float* out, int n) {
    using Reduce = cub::WarpReduce<float>;
    __shared__ Reduce::TempStorage storage[4];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float total = Reduce(storage[threadIdx.x / 32]).Sum(i < n ? in[i] : 0.0f);
    if (threadIdx.x % 32 == 0) atomicAdd(out, total);
}
