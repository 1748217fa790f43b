// Kernels and helpers for the scenarios that have a result.
#pragma once

#include <cfloat>
#include <numeric>

#include "scenario.cuh"

constexpr int ROWS = 6, COLUMNS = 50;

// Between -4 and 5, with one least and one greatest in each row.
inline std::vector<float> samples(int n = N, float shift = 0) {
    std::vector<float> values(n);
    for (int i = 0; i < n; i++) values[i] = i * 379 % 1009 / 112.0f - 4 + shift;
    return values;
}

template <typename T>
T* allocate(int n) {
    T* array;
    CHECK(cudaMalloc(&array, n * sizeof(T)));
    return array;
}

template <typename T>
T* cleared(int n = 1) {
    return upload(std::vector<T>(n));
}

template <typename T>
T* managed(const std::vector<T>& values) {
    T* array;
    CHECK(cudaMallocManaged(&array, values.size() * sizeof(T)));
    std::copy(values.begin(), values.end(), array);
    return array;
}

template <typename T>
std::vector<T> fetch_all(const T* array, int n) {
    std::vector<T> values(n);
    CHECK(cudaMemcpy(values.data(), array, n * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

template <typename T>
void print_sum(const std::vector<T>& values) {
    printf("%g\n", std::accumulate(values.begin(), values.end(), 0.0));
}

__global__ void sum(const float* values, int n, float* total) {
    if (global_index() < n) atomicAdd(total, values[global_index()]);
}
