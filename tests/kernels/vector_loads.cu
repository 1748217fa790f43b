// lab check --op sum
// Wide and read-only loads, and 8- and 16-bit data.

template <class T>
__device__ void publish(T* out, T mine) {
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    if (threadIdx.x % 32 == 0) atomicAdd(out, mine);
}

__global__ void cast_with_tail(const float* __restrict__ in, float* out, int n) {
    int first = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
    float mine = 0.0f;
    for (int i = first; i < n / 4; i += step) {
        float4 four = __ldg(reinterpret_cast<const float4*>(in) + i);
        mine += (four.x + four.y) + (four.z + four.w);
    }
    for (int i = n / 4 * 4 + first; i < n; i += step) mine += in[i];
    publish(out, mine);
}

__global__ void counted_in_vectors(const int4* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int4 four = i < n ? in[i] : make_int4(0, 0, 0, 0);
    publish(out, four.x + four.y + four.z + four.w);
}

__global__ void four_in_a_row(const double* in, double* out, int n) {
    int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    double mine = 0.0;
    if (i + 3 < n) {
        double2 a = *(const double2*)(in + i), b = *(const double2*)(in + i + 2);
        mine = a.x + a.y + b.x + b.y;
    } else {
        for (; i < n; ++i) mine += __ldcs(in + i);
    }
    publish(out, mine);
}

__global__ void packed_bytes(const unsigned char* in, unsigned* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned mine = 0;
    if (4 * i + 3 < n) {
        uchar4 four = reinterpret_cast<const uchar4*>(in)[i];
        mine = four.x + four.y + four.z + four.w;
    } else {
        for (int k = 4 * i; k < n; ++k) mine += in[k];
    }
    publish(out, mine);
}

__global__ void shorts(const short* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    publish(out, i < n ? (int)in[i] : 0);
}

__global__ void signed_bytes(const signed char* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    publish(out, i < n ? (int)__ldg(in + i) : 0);
}
