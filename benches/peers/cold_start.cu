// Times the two buggy dot kernels as their original program does: one launch between two
// events, with the host waiting for the card before it records the second.
//
// The argument lists the launches: 1 is dot's kernel, 2 is dot-atomic's, and 0 does nothing.
// The microseconds of each are printed on a line.

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace plain {
#include "../../kernels/buggy/dot.cu"
}
namespace atomic {
#include "../../kernels/buggy/dot-atomic.cu"
}

__global__ void nothing(float *, float *, float *, int) {}

constexpr int N = 1000, BLOCK = 512;

void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

float time_once(void (*kernel)(float *, float *, float *, int))
{
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));

    float *a, *b, *out;
    const std::vector<float> values(N, 1.5f);
    for (float **buffer : {&a, &b, &out})
        check(cudaMalloc(buffer, N * sizeof(float)));
    for (float *input : {a, b})
        check(cudaMemcpy(input, values.data(), N * sizeof(float), cudaMemcpyHostToDevice));

    check(cudaEventRecord(start));
    kernel<<<(N + BLOCK - 1) / BLOCK, BLOCK>>>(a, b, out, N);
    check(cudaDeviceSynchronize());
    check(cudaEventRecord(stop));
    check(cudaGetLastError());

    float milliseconds;
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    for (float *buffer : {a, b, out})
        check(cudaFree(buffer));
    return milliseconds * 1000;
}

int main(int argc, char **argv)
{
    for (const char *launch = argc == 2 ? argv[1] : "12"; *launch; launch++) {
        auto kernel = *launch == '1'   ? plain::dot_product_kernel1
                      : *launch == '2' ? atomic::dot_product_kernel2
                                       : nothing;
        std::printf("%.1f\n", time_once(kernel));
    }
}
