// The index of the greatest element, by one block of 32 threads.
__global__ void argmax(const float *in, int *out, int n)
{
    __shared__ float values[32];
    __shared__ int places[32];
    int t = threadIdx.x;
    values[t] = -INFINITY;
    places[t] = n;
    for (int i = t; i < n; i += 32) {
        if (in[i] > values[t] || places[t] == n) {
            values[t] = in[i];
            places[t] = i;
        }
    }
    __syncthreads();
    for (int gap = 16; gap > 0; gap /= 2) {
        if (t < gap) {
            bool is_tie = values[t + gap] == values[t] && places[t + gap] < places[t];
            if (values[t + gap] > values[t] || is_tie) {
                values[t] = values[t + gap];
                places[t] = t + gap;
            }
        }
        __syncthreads();
    }
    if (t == 0)
        *out = places[0];
}
