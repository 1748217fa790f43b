// What `lab bench` launches besides the kernels that it times.

// The cost of a launch, and nothing else.
extern "C" __global__ void nothing() {}

// Stands in for a host that zeroes a total before each call. It is quicker than cudaMemset.
extern "C" __global__ void clear(unsigned char *bytes, size_t n)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n)
        bytes[i] = 0;
}

// Makes a copy of an input for each row of the grid, `stride` words apart.
extern "C" __global__ void replicate(const unsigned *in, size_t n, unsigned *out, size_t stride)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n)
        out[blockIdx.y * stride + i] = in[i];
}
