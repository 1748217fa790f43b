// lab check --op dot -D USE_DOUBLE -I tests/kernels/include
// C linkage, a type chosen by the build, a header, and extra scalars.
#include <precision.cuh>

extern "C" {

__global__ void scaled_dot(int n, real alpha, const real* x, int incx, const real* y, int incy,
                           real* result) {
    real mine = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += x[i * incx] * y[i * incy];
    mine = warp_total(mine);
    if (threadIdx.x % 32 == 0) atomicAdd(result, alpha * mine);
}

}

static __global__ void second_pass(const real* partials, real* result, int count) {
    real mine = 0;
    for (int i = threadIdx.x; i < count; i += 32) mine += partials[i];
    mine = warp_total(mine);
    if (threadIdx.x == 0) *result = mine;
}
