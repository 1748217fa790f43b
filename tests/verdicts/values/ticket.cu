// The last block picks the best, but never resets the ticket, and the host launches it twice.
// With INDEX, it gives the maximum's place. RESETS_DEVICE adds host code that mends nothing.
#ifdef INDEX
typedef int Result;
#define RESULT at
#else
typedef float Result;
#define RESULT high
#endif

__device__ unsigned ticket;
__device__ float highs[64];
__device__ int places[64];

__global__ void best(const float* in, Result* out, int n) {
    if (threadIdx.x) return;
    float high = -INFINITY;
    int at = n;
    for (int i = blockIdx.x; i < n; i += gridDim.x) {
        if (in[i] > high || at == n) {
            high = in[i];
            at = i;
        }
    }
    highs[blockIdx.x] = high;
    places[blockIdx.x] = at;
    __threadfence();
    if (atomicAdd(&ticket, 1) != gridDim.x - 1) return;

    __threadfence();
    high = highs[0];
    at = places[0];
    for (int b = 1; b < gridDim.x; b++) {
        if (places[b] < n && (highs[b] > high || (highs[b] == high && places[b] < at))) {
            high = highs[b];
            at = places[b];
        }
    }
    *out = RESULT;
}

void run(const float* a, const float* b, Result* out, int n) {
    best<<<4, 32>>>(a, out, n);
    best<<<4, 32>>>(b, out, n);
}

#ifdef RESETS_DEVICE
int main() { cudaDeviceReset(); }
#endif
