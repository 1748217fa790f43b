#include <cstdio>

__global__ void block_max(const float *in, float *out, int n)
{
    __shared__ float best[256];

    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;
    best[t] = i < n ? in[i] : 0.0f;
    __syncthreads();

    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap)
            best[t] = fmaxf(best[t], best[t + gap]);
        __syncthreads();
    }

    if (t == 0)
        out[blockIdx.x] = best[0];
}

int main()
{
    const int n = 1000, blocks = (n + 255) / 256;
    float *in, *out;
    cudaMallocManaged(&in, n * sizeof(float));
    cudaMallocManaged(&out, blocks * sizeof(float));
    for (int i = 0; i < n; i++)
        in[i] = i;

    block_max<<<blocks, 256>>>(in, out, n);
    cudaDeviceSynchronize();

    float max = out[0];
    for (int block = 1; block < blocks; block++)
        max = fmaxf(max, out[block]);
    puts(max == n - 1 ? "passed" : "failed");
}
