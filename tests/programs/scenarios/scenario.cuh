// Several small programs in one file, so that they are compiled once. The argument names the one to run.
//
// A comment `// error: KIND` or `// warning: KIND` marks the line where a scenario must draw that
// finding, and `// related` each other line that the finding must point to. It may draw no other.
// The comments of a scenario are those since the end of the one before.
//
// Or its first line has a comment such as `// max --rows: right`, with its operation and its verdict:
// `right`, `wrong`, `cannot-tell`, or the kind of its first error.
#pragma once

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

inline std::map<std::string, void (*)()> scenarios;

#define SCENARIO(name)                              \
    void name();                                    \
    auto* name##_listed = scenarios[#name] = &name; \
    void name()

#define CHECK(call)                                            \
    if (cudaError_t status = (call)) {                         \
        fprintf(stderr, "%s\n", cudaGetErrorString(status));   \
        exit(1);                                               \
    }

constexpr int N = 1000;
constexpr int BLOCK = 128;
constexpr int BLOCKS = (N + BLOCK - 1) / BLOCK;
constexpr size_t BYTES = N * sizeof(int);

__device__ inline int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void fill(int* out, int n, int value) {
    if (global_index() < n) out[global_index()] = value;
}

__global__ void add_up(const int* values, int n, int* total) {
    if (global_index() < n) atomicAdd(total, values[global_index()]);
}

template <typename T>
T* upload(const std::vector<T>& values) {
    T* copy;
    CHECK(cudaMalloc(&copy, values.size() * sizeof(T)));
    CHECK(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

template <typename T>
T fetch(const T* element) {
    T value;
    CHECK(cudaMemcpy(&value, element, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
}

// 1, 2, …, n
inline std::vector<int> ramp(int n = N) {
    std::vector<int> values(n);
    for (int i = 0; i < n; i++) values[i] = i + 1;
    return values;
}

inline int* zero() { return upload(std::vector<int>{0}); }

int main(int, char** argv) { scenarios.at(argv[1])(); }
