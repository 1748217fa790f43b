// A template's switch promises whole blocks, and takes the guard away.
template <int THREADS, bool isWhole>
__global__ void sum(const int* in, int* out, int n) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (isWhole || i < n) atomicAdd(out, in[i]);
}

template __global__ void sum<64, true>(const int*, int*, int);
