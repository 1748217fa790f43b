// The kernel takes whole pairs. Its host may or may not see to that.
__global__ void sum_pairs(const int* in, int* out, int n) {
    int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (i < n) atomicAdd(out, in[i] + in[i + 1]);
}

void sum(const int* in, int* out, int n) {
    if (REFUSED) return;
    sum_pairs<<<(n + 255) / 256, 128>>>(in, out, n);
}
