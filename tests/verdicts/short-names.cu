// Correct. Its sizes have names that say little, and the host launches it with R = 2.
__global__ void twice(float* in, float* out, int R, int C) {
    for (int c = threadIdx.x; c < C; c += blockDim.x)
        out[blockIdx.x * C + c] = 2 * in[blockIdx.x * C + c];
}

int main() {
    const int R = 2, C = 4;
    float values[R * C] = {}, *in, *out;
    cudaMalloc(&in, sizeof values);
    cudaMalloc(&out, sizeof values);
    cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
    twice<<<R, 128>>>(in, out, R, C);
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
}
