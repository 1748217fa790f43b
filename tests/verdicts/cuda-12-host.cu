// Correct. Only its host uses what CUDA 13 removed.
#include <cstdio>

__global__ void add_all(const int* x, int n, int* total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(total, x[i]);
}

int main() {
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    printf("%d kHz\n", properties.clockRate);
    cudaThreadSynchronize();
}
