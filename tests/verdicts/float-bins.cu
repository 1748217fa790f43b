// Every thread clears a slot of ten. That overruns, whichever bin a value belongs in.
__global__ void tenths(const float* x, int n, int* bins) {
    __shared__ int local[10];
    local[threadIdx.x] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int bin = i < n ? (int)(x[i] / 10) : -1;
    if (bin >= 0 && bin < 10) atomicAdd(&local[bin], 1);
    __syncthreads();
    if (threadIdx.x < 10) atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}
