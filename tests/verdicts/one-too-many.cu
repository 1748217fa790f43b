// The loop reads one element too many. MIRRORED writes its test the other way round.
__global__ void total(const float* in, float* out, int n) {
    if (threadIdx.x || blockIdx.x) return;
    float sum = 0;
#ifdef MIRRORED
    for (int i = 0; n >= i; i++) sum += in[i];
#else
    for (int i = 0; i <= n; i++) sum += in[i];
#endif
    *out = sum;
}
