constexpr int BLOCK = 16;

__global__ void scan(const int* in, int* out, int n) {
    __shared__ int ping[BLOCK];
    __shared__ int pong[BLOCK];
    int t = threadIdx.x;
    int carry = 0;  // the sum of the tiles so far
    for (int start = 0; start < n; start += BLOCK) {
        int i = start + t;
        int* from = ping;
        from[t] = i < n ? in[i] : 0;
        __syncthreads();

        for (int stride = 1; stride < BLOCK; stride *= 2) {
            int* to = from == ping ? pong : ping;
            if (t >= stride) to[t] = from[t] + from[t - stride];
            __syncthreads();
            from = to;
        }

        if (i < n) out[i] = carry + from[t];
        carry += from[BLOCK - 1];
        __syncthreads();
    }
}
