// Two sizes that make no matrix: the signal's length, and the filter's.
__global__ void smooth(const float* signal, const float* taps, float* out, int n, int m) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float total = 0;
    for (int tap = 0; tap < m && i + tap < n; tap++) total += taps[tap] * signal[i + tap];
#ifndef UNGUARDED
    if (i < n)
#endif
        out[i] = total;
}

void smooth_all(const float* signal, const float* taps, float* out, int n) {
    smooth<<<(n + 127) / 128, 128>>>(signal, taps, out, n, 5);
}
