// One block with a thread for each of the n values. With GUARDED, n is meant to be any length.
__global__ void reverse(int* values, int n) {
    extern __shared__ int held[];
    int t = threadIdx.x;
    held[t] = values[t];
    __syncthreads();
#ifdef GUARDED
    if (t >= n) return;
#endif
    values[t] = held[n - 1 - t];
}
