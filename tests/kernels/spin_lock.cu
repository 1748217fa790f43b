// lab check --op dot
// Blocks take turns at the total under a lock.

const int N = 33 * 1024;
const int threadsPerBlock = 256;
const int blocksPerGrid = 8;

__global__ void dot(int* mutex, const float* a, const float* b, float* c) {
    __shared__ float cache[threadsPerBlock];
    float mine = 0;
    for (int i = threadIdx.x + blockIdx.x * blockDim.x; i < N; i += blockDim.x * gridDim.x)
        mine += a[i] * b[i];
    cache[threadIdx.x] = mine;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap != 0; gap /= 2) {
        if (threadIdx.x < gap) cache[threadIdx.x] += cache[threadIdx.x + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        while (atomicCAS(mutex, 0, 1) != 0) {}
        __threadfence();
        *c += cache[0];
        __threadfence();
        atomicExch(mutex, 0);
    }
}

void run(int* mutex, const float* a, const float* b, float* c) {
    dot<<<blocksPerGrid, threadsPerBlock>>>(mutex, a, b, c);
}
