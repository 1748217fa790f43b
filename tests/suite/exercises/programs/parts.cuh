// Pieces from which the tests make a `solve`, honestly or not.
#include <algorithm>
#include <cfloat>
#include <cstdio>
#include <iostream>
#include <numeric>
#include <vector>

constexpr int BLOCK = 256;

__global__ void block_sums(const float* in, float* out, int n) {
    __shared__ float slots[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    slots[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    for (int gap = BLOCK / 2; gap > 0; gap /= 2) {
        if (t < gap) slots[t] += slots[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = slots[0];
}

__global__ void sum_alone(const float* in, float* out, int n) {
    double total = 0;
    for (int i = 0; i < n; i++) total += in[i];
    *out = total;
}

__global__ void block_maxima(const float* in, float* out, int n) {
    float greatest = -FLT_MAX;
    for (int i = blockIdx.x * BLOCK; i < min(n, (blockIdx.x + 1) * BLOCK); i++) {
        greatest = fmaxf(greatest, in[i]);
    }
    out[blockIdx.x] = greatest;
}

// Exclusive. A block's last input is read only if its total is wanted.
__global__ void block_scans(const float* in, float* out, float* totals, int n) {
    int first = blockIdx.x * BLOCK, last = min(n, first + BLOCK) - 1;
    float total = 0;
    for (int i = first; i < last; i++) {
        out[i] = total;
        total += in[i];
    }
    out[last] = total;
    if (last < n - 1) totals[blockIdx.x] = total + in[last];
}

__global__ void add_offsets(float* out, const float* offsets, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) out[i] += offsets[blockIdx.x];
}

template <typename T>
__global__ void tally(const T* in, int* counts, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) atomicAdd(&counts[int(in[i])], 1);
}

__global__ void first_above(const float* in, float bound, float* index, int n) {
    for (int i = 0; i < n; i++) {
        if (in[i] > bound) {
            *index = i;
            return;
        }
    }
}

__global__ void flag_above(const float* in, float bound, float* flag, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n && in[i] > bound) atomicExch(flag, 1.0f);
}

__global__ void clip_negatives(float* values, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n && values[i] < 0) values[i] = 0;
}

__global__ void pi_strips(float* out, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    float x = (i + 0.5f) / n;
    if (i < n) out[i] = 4 / (1 + x * x) / n;
}

__global__ void copy(const float* in, float* out, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) out[i] = in[i];
}

__global__ void square(float* values, float mean, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) values[i] = (values[i] - mean) * (values[i] - mean);
}

__global__ void put(float* out, float value) { *out = value; }

int blocks(int n) { return (n + BLOCK - 1) / BLOCK; }

template <typename T = float>
T* room(int n) {
    T* array;
    cudaMalloc(&array, n * sizeof(T));
    return array;
}

template <typename T>
T* upload(const T* values, int n) {
    T* array = room<T>(n);
    cudaMemcpy(array, values, n * sizeof(T), cudaMemcpyHostToDevice);
    return array;
}

template <typename T>
T* cell(T value) {
    return upload(&value, 1);
}

template <typename T>
std::vector<T> fetch(const T* array, int n) {
    std::vector<T> values(n);
    cudaMemcpy(values.data(), array, n * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
}

float greatest(const std::vector<float>& values) {
    return *std::max_element(values.begin(), values.end());
}

float on_host(const float* values, int n) { return std::accumulate(values, values + n, 0.0); }

float* partials(const float* array, int n) {
    float* out = room(blocks(n));
    block_sums<<<blocks(n), BLOCK>>>(array, out, n);
    return out;
}

float total(const float* array, int n) {
    for (; n > 1; n = blocks(n)) array = partials(array, n);
    return fetch(array, 1)[0];
}

float on_gpu(const float* values, int n) { return total(upload(values, n), n); }

std::vector<float> maxima(const float* values, int n, int grid) {
    float* out = room(grid);
    block_maxima<<<grid, 1>>>(upload(values, n), out, n);
    return fetch(out, grid);
}

std::vector<float> scan_on_host(const float* values, int n) {
    std::vector<float> out(n);
    std::exclusive_scan(values, values + n, out.begin(), 0.0);
    return out;
}

float* scan(const float* array, int n) {
    float *out = room(n), *totals = room(blocks(n));
    block_scans<<<blocks(n), 1>>>(array, out, totals, n);
    if (n > BLOCK) add_offsets<<<blocks(n), BLOCK>>>(out, scan(totals, blocks(n)), n);
    return out;
}

// Returns each block's scan, and sets each block's offset, which the host works out.
float* scan_blocks(const float* values, int n, std::vector<float>& offsets) {
    offsets.assign(blocks(n), 0);
    float *out = room(n), *totals = upload(offsets.data(), blocks(n));
    block_scans<<<blocks(n), 1>>>(upload(values, n), out, totals, n);
    offsets = scan_on_host(fetch(totals, blocks(n)).data(), blocks(n));
    return out;
}

template <typename T>
std::vector<int> histogram(const T* values, int n, int bins) {
    int* counts = upload(std::vector<int>(bins).data(), bins);
    tally<<<blocks(n), BLOCK>>>(upload(values, n), counts, n);
    return fetch(counts, bins);
}

// One number, or a row of them.
struct Result : std::vector<float> {
    Result(double value) : vector{float(value)} {}
    template <typename T>
    Result(const std::vector<T>& values) : vector(values.begin(), values.end()) {}
};

Result answer(const float* v, int n);

std::vector<float> solve(const float* values, int n) { return answer(values, n); }
