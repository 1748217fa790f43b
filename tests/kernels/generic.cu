// lab check --op max
// A library header's kernel: namespaces, a functor, and templates that nothing instantiates.
#include <cuda/std/limits>

namespace acme::detail {

template <typename T>
struct SumOp {
    static __device__ T identity() { return T(0); }
    __device__ T operator()(T a, T b) const { return a + b; }
};

template <typename T>
struct MaxOp {
    static __device__ T identity() { return cuda::std::numeric_limits<T>::lowest(); }
    __device__ T operator()(T a, T b) const { return a < b ? b : a; }
};

template <typename T, typename Op, int kBlockSize = 128, typename Index = int>
__global__ void __launch_bounds__(kBlockSize) fold(Index n, const T* in, T* out, Op op) {
    __shared__ T cell[kBlockSize];
    T mine = Op::identity();
    for (Index i = blockIdx.x * kBlockSize + threadIdx.x; i < n; i += gridDim.x * kBlockSize)
        mine = op(mine, in[i]);
    cell[threadIdx.x] = mine;
    __syncthreads();
    for (int gap = kBlockSize / 2; gap > 0; gap /= 2) {
        if (threadIdx.x < gap) cell[threadIdx.x] = op(cell[threadIdx.x], cell[threadIdx.x + gap]);
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = cell[0];
}

}  // namespace acme::detail
