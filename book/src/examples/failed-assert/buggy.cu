#include <assert.h>

__global__ void sum(const int* in, int* total, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(i < n);
    atomicAdd(total, in[i]);
}
