// lab check --op sum
// One template, instantiated for several types and block sizes by a host switch.

namespace {

template <class T, unsigned Threads>
__global__ void reduce(T* g_idata, T* g_odata, unsigned n) {
    extern __shared__ __align__(8) unsigned char raw[];
    T* cell = reinterpret_cast<T*>(raw);
    unsigned t = threadIdx.x, i = blockIdx.x * Threads + t;
    cell[t] = i < n ? g_idata[i] : T(0);
    __syncthreads();
    for (unsigned gap = Threads / 2; gap > 0; gap /= 2) {
        if (t < gap) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t == 0) g_odata[blockIdx.x] = cell[0];
}

}  // namespace

template <class T>
void launch(int size, int threads, int blocks, T* in, T* out) {
    int bytes = threads * sizeof(T);
    switch (threads) {
        case 512: reduce<T, 512><<<blocks, threads, bytes>>>(in, out, size); break;
        case 128: reduce<T, 128><<<blocks, threads, bytes>>>(in, out, size); break;
        case 2: reduce<T, 2><<<blocks, threads, bytes>>>(in, out, size); break;
    }
}

template void launch<int>(int, int, int, int*, int*);
template void launch<double>(int, int, int, double*, double*);
