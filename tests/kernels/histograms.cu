// lab check --op histogram
// Global, private, per-block and warp-aggregated counting.

constexpr int kBins = 64;

__global__ void global_atomics(const unsigned char* data, long size, unsigned* counts) {
    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[data[i]], 1);
}

__global__ void private_bins(const int* data, int* counts, int n) {
    __shared__ int tally[kBins];
    for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x) tally[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&tally[data[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x)
        if (tally[bin] > 0) atomicAdd(&counts[bin], tally[bin]);
}

__global__ void row_a_block(const unsigned* data, int n, unsigned* rows, int num_bins) {
    extern __shared__ unsigned mine[];
    for (int bin = threadIdx.x; bin < num_bins; bin += blockDim.x) mine[bin] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicInc(&mine[data[i]], 0xffffffff);
    __syncthreads();
    for (int bin = threadIdx.x; bin < num_bins; bin += blockDim.x)
        rows[blockIdx.x * num_bins + bin] = mine[bin];
}

__global__ void a_thread_a_bin(const unsigned char* data, int n, unsigned long long* counts) {
    __shared__ unsigned tally[256];
    tally[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd_block(&tally[data[i]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], (unsigned long long)tally[threadIdx.x]);
}

__global__ void matched(const int* data, int* counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned members = __ballot_sync(0xffffffff, i < n);
    if (i >= n) return;
    int bin = data[i];
    unsigned peers = __match_any_sync(members, bin);
    if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(&counts[bin], __popc(peers));
}

__global__ void voted(const int* data, int* counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int value = i < n ? data[i] : -1;
    for (int bin = 0; bin < 10; ++bin) {
        int votes = __syncthreads_count(value == bin);
        if (threadIdx.x == 0) atomicAdd(&counts[bin], votes);
    }
}

__global__ void in_runs(const int* data, int* counts, int n) {
    int previous = -1, run = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        if (data[i] != previous && run > 0) {
            atomicAdd(&counts[previous], run);
            run = 0;
        }
        previous = data[i];
        ++run;
    }
    if (run > 0) atomicAdd(&counts[previous], run);
}
