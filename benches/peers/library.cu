// NVIDIA's own reductions, as C functions for peers.py to call.
//
// Each gets the terms that suit it best: 32-bit lengths and counters, scratch memory that is
// already allocated, and a result that stays on the device. Each returns 0 if it was queued.

#include <cub/cub.cuh>
#include <cublas_v2.h>

namespace {

constexpr size_t SCRATCH_BYTES = 32 << 20;
void *scratch;
cublasHandle_t blas;

template <class Count>
struct Moments {
    double mean, squares;
    Count count;
};

template <class Count>
struct Single {
    __host__ __device__ Moments<Count> operator()(double x) const { return {x, 0, 1}; }
};

// CUB merges no empty group but the initial one, so the count is never zero.
template <class Count, bool BY_RECIPROCAL>
struct Merge {
    __device__ Moments<Count> operator()(Moments<Count> a, Moments<Count> b) const
    {
        Count count = a.count + b.count;
        double share = BY_RECIPROCAL ? b.count * __drcp_rn(count) : double(b.count) / count;
        double gap = b.mean - a.mean;
        return {a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share, count};
    }
};

template <class Count, bool BY_RECIPROCAL>
int welford(const double *in, int n, void *out, cudaStream_t stream)
{
    size_t bytes = SCRATCH_BYTES;
    return cub::DeviceReduce::TransformReduce(
        scratch, bytes, in, static_cast<Moments<Count> *>(out), n, Merge<Count, BY_RECIPROCAL>{},
        Single<Count>{}, Moments<Count>{}, stream);
}

struct SquaredDeviation {
    const double *sum;
    double share;

    __host__ __device__ double operator()(double x) const
    {
        double deviation = x - *sum * share;
        return deviation * deviation;
    }
};

} // namespace

extern "C" {

// Returns CUB's version, or 0 on failure.
int prepare(cudaStream_t stream)
{
    bool failed = cudaMalloc(&scratch, SCRATCH_BYTES) || cublasCreate(&blas) ||
                  cublasSetStream(blas, stream) ||
                  cublasSetWorkspace(blas, scratch, SCRATCH_BYTES) ||
                  cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
    return failed ? 0 : CUB_VERSION;
}

__global__ void nothing() {}

int empty_launch(const void *, int, void *, cudaStream_t stream)
{
    nothing<<<1, 32, 0, stream>>>();
    return cudaGetLastError();
}

int cub_sum_f64(const double *in, int n, double *out, cudaStream_t stream)
{
    size_t bytes = SCRATCH_BYTES;
    return cub::DeviceReduce::Sum(scratch, bytes, in, out, n, stream);
}

int cub_sum_i64(const long long *in, int n, long long *out, cudaStream_t stream)
{
    size_t bytes = SCRATCH_BYTES;
    return cub::DeviceReduce::Sum(scratch, bytes, in, out, n, stream);
}

int cub_min_i64(const long long *in, int n, long long *out, cudaStream_t stream)
{
    size_t bytes = SCRATCH_BYTES;
    return cub::DeviceReduce::Min(scratch, bytes, in, out, n, stream);
}

// `in` holds one vector after the other. The handle already has the stream.
int cublas_dot(const float *in, int n, float *out, cudaStream_t)
{
    return cublasSdot(blas, n, in, 1, in + n, 1, out);
}

// CUB has no variance, so it gets every way of writing the merge that might be the fastest.
// All leave the sum of squared deviations in the second double of `out`.
int cub_welford_int_divide(const double *in, int n, void *out, cudaStream_t stream)
{
    return welford<int, false>(in, n, out, stream);
}

int cub_welford_int_reciprocal(const double *in, int n, void *out, cudaStream_t stream)
{
    return welford<int, true>(in, n, out, stream);
}

int cub_welford_double_divide(const double *in, int n, void *out, cudaStream_t stream)
{
    return welford<double, false>(in, n, out, stream);
}

int cub_welford_double_reciprocal(const double *in, int n, void *out, cudaStream_t stream)
{
    return welford<double, true>(in, n, out, stream);
}

int cub_two_pass(const double *in, int n, double *out, cudaStream_t stream)
{
    size_t bytes = SCRATCH_BYTES;
    return cub_sum_f64(in, n, out, stream) ||
           cub::DeviceReduce::TransformReduce(scratch, bytes, in, out + 1, n, cuda::std::plus<>{},
                                              SquaredDeviation{out, 1.0 / n}, 0.0, stream);
}

int cub_histogram(const long long *in, int n, int *out, cudaStream_t stream)
{
    constexpr int BINS = 256;
    size_t bytes = SCRATCH_BYTES;
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, in, out, BINS + 1, 0, BINS, n,
                                               stream);
}

} // extern "C"
