// One block adds as many values as it has threads. LAUNCHED is a host that passes another length.
__global__ void total(const int* in, int* out, int n) {
    extern __shared__ int sums[];
    int t = threadIdx.x;
    sums[t] = in[t];
    for (int gap = n / 2; gap > 0; gap /= 2) {
        __syncthreads();
        if (t < gap) sums[t] += sums[t + gap];
    }
    if (t == 0) *out = sums[0];
}

#ifdef LAUNCHED
void host(const int* in, int* out) { total<<<1, 256, 1024>>>(in, out, LAUNCHED); }
#endif
