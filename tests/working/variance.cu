// The variance, by one thread, with Welford's running mean.
__global__ void variance(const float *in, float *out, int n)
{
    if (blockIdx.x + threadIdx.x > 0)
        return;
    double mean = 0, squares = 0;
    for (int i = 0; i < n; i++) {
        double before = in[i] - mean;
        double after = in[i] - mean;
        mean += before / (i + 1);
        squares += before * after;
    }
    *out = squares / n;
}
