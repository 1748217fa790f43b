// What the host does with memory that nothing wrote, and with numbers that are not finite.
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>

#include "scenario.cuh"

constexpr int PADDED = BLOCKS * BLOCK;

// N values, and then padding that nothing has written.
std::vector<int> fetch_padded() {
    int* values;
    cudaMalloc(&values, PADDED * sizeof(int));
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    std::vector<int> fetched(PADDED);
    cudaMemcpy(fetched.data(), values, PADDED * sizeof(int), cudaMemcpyDeviceToHost);
    return fetched;
}

SCENARIO(padding_never_read) {
    std::vector<int> values = fetch_padded();
    assert(std::accumulate(values.begin(), values.begin() + N, 0) == 5 * N);
}

SCENARIO(padding_added) {
    std::vector<int> values = fetch_padded();
    printf("%d\n", std::accumulate(values.begin(), values.end(), 0));  // error: uninit-read
}

SCENARIO(padding_compared_and_then_copied) {
    std::vector<int> values = fetch_padded(), best(1);
    if (values[N] != best[0]) best[0] = values[N];  // error: uninit-read
}

SCENARIO(padding_printed_by_way_of_a_variable) {
    int last = fetch_padded().back();  // error: uninit-read
    std::cout << last;
}

SCENARIO(padding_put_in_a_variable_and_skipped) {
    std::vector<int> values = fetch_padded();
    int sum = 0;
    for (int i = 0; i < PADDED; i++) {
        int value = values[i];  // warning: uninit-read
        if (i < N) sum += value;
    }
    assert(sum == 5 * N);
}

SCENARIO(padding_only_copied) {
    std::vector<int> values = fetch_padded(), whole = values, pushed, looped(PADDED);
    for (int value : values) pushed.push_back(value);
    for (int i = 0; i < PADDED; i++) looped[i] = values[i];
    std::vector<double> widened(values.begin(), values.end());
    std::reverse(values.begin(), values.end());
    assert(whole[0] + pushed[0] + looped[0] + values.back() == 20);
}

SCENARIO(copy_of_padding_used) {
    std::vector<int> values = fetch_padded(), looped(PADDED);
    for (int i = 0; i < PADDED; i++) looped[i] = values[i];
    std::vector<int> again = looped;
    printf("%d\n", again[N + 3]);  // error: uninit-read
}

SCENARIO(padding_overwritten) {
    std::vector<int> values = fetch_padded();
    std::memset(&values[N], 0, 8 * sizeof(int));
    std::istringstream("1") >> values[N + 8];
    sscanf("1", "%d", &values[N + 9]);
    std::fill(values.begin() + N + 10, values.end(), 0);
    assert(std::accumulate(values.begin(), values.end(), 0) == 5 * N + 2);
}

SCENARIO(padding_saved) {
    std::vector<int> values = fetch_padded();
    std::ofstream("/dev/null").write((char*)values.data(), PADDED * sizeof(int));  // warning: uninit-read
}

__global__ void add_all(const int* values, int* total) {
    atomicAdd(total, values[global_index()]);  // error: uninit-read
}

SCENARIO(padding_handed_back_to_a_kernel) {
    int* total = zero();
    add_all<<<BLOCKS, BLOCK>>>(upload(fetch_padded()), total);
    printf("%d\n", fetch(total));
}

__global__ void double_all(float* values) { values[global_index()] *= 2; }

SCENARIO(managed_padding_computed_and_never_read) {
    float* values;
    cudaMallocManaged(&values, PADDED * sizeof(float));
    std::fill_n(values, N, 1.0f);
    double_all<<<BLOCKS, BLOCK>>>(values);
    cudaDeviceSynchronize();
    assert(std::accumulate(values, values + N, 0.0f) == 2 * N);
}

SCENARIO(managed_element_that_nothing_wrote) {
    int* values;
    cudaMallocManaged(&values, BYTES);  // related
    fill<<<N / BLOCK, BLOCK>>>(values, N, 5);
    cudaDeviceSynchronize();
    printf("%d\n", values[N - 1]);  // error: uninit-read
}

SCENARIO(managed_text_that_nothing_wrote) {
    char* text;
    cudaMallocManaged(&text, 64);
    printf("[%.8s]\n", text);  // error: uninit-read
}

SCENARIO(managed_memory_filled_by_code_with_no_hooks) {
    int *values, *total = zero();
    cudaMallocManaged(&values, BYTES);
    for (const char* text : {"1", "2"}) {
        for (int i = 0; i < N; i++) sscanf(text, "%d", values + i);
        add_up<<<BLOCKS, BLOCK>>>(values, N, total);
        cudaDeviceSynchronize();
    }
    assert(fetch(total) == 3 * N && values[7] == 2);
}

struct Wide {
    char letter;
    double number, more[3];
};
struct Narrow {
    char letter;
    double number;
};

template <typename T>
__global__ void fill_fields(T* out) {
    out[threadIdx.x].letter = 'a';
    out[threadIdx.x].number = 2;
}

template <typename T>
void copy_structs() {
    T *on_device, fetched[8], copies[8];
    cudaMalloc(&on_device, sizeof fetched);
    fill_fields<<<1, 4>>>(on_device);
    cudaMemcpy(fetched, on_device, sizeof fetched, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 8; i++) copies[i] = fetched[i];
    assert(copies[3].number == 2);
}

SCENARIO(structs_copied_with_their_padding) {
    copy_structs<Wide>();
    copy_structs<Narrow>();
}

SCENARIO(structs_saved_with_their_padding) {
    Narrow* structs;
    cudaMallocManaged(&structs, 4 * sizeof(Narrow));
    fill_fields<<<1, 4>>>(structs);
    cudaDeviceSynchronize();
    Narrow local = structs[3];
    assert(local.number == 2 && fwrite(structs, sizeof(Narrow), 4, fopen("/dev/null", "w")) == 4);
}

__global__ void fill_half(float2* pair) { pair->x = 1; }

float2* half_a_pair() {
    float2* pair;
    cudaMallocManaged(&pair, sizeof(float2));
    fill_half<<<1, 1>>>(pair);
    cudaDeviceSynchronize();
    return pair;
}

SCENARIO(field_of_a_copy_used) {
    std::vector<float2> pairs{*half_a_pair()};
    printf("%g\n", pairs[0].y);  // error: uninit-read
}

SCENARIO(field_lost_in_a_variable) {
    float2 pair = *half_a_pair();  // warning: uninit-read
    printf("%g\n", pair.y);
}

SCENARIO(half_precision_padding_printed) {
    std::vector<int> values = fetch_padded();
    const __half* halves = (const __half*)values.data();
    printf("%g\n", __half2float(halves[2 * N]));  // error: uninit-read
}

void keep(__half value, __half* place) { *place = value; }

SCENARIO(half_precision_padding_only_copied_and_widened) {
    std::vector<int> values = fetch_padded();
    std::vector<__half> kept(2 * PADDED);
    std::vector<double> widened(2 * PADDED);
    const __half* halves = (const __half*)values.data();
    for (int i = 0; i < 2 * PADDED; i++) keep(halves[i], &kept[i]);
    for (int i = 0; i < 2 * PADDED; i++) widened[i] = __half2float(kept[i]);
    assert(widened[1] == 0);
}

float x_of(float2 pair) { return pair.x; }

SCENARIO(field_lost_in_a_parameter) {
    printf("%g\n", x_of(*half_a_pair()));  // warning: uninit-read
}

__global__ void leave_alone(long*) {}

SCENARIO(half_of_a_number_fetched) {
    long* total;
    cudaMalloc(&total, sizeof(long));
    cudaMemset(total, 0, sizeof(int));
    leave_alone<<<1, 1>>>(total);
    long value;
    cudaMemcpy(&value, total, sizeof value, cudaMemcpyDeviceToHost);
    printf("%ld\n", value);  // error: uninit-read
}

__global__ void count_once(long* total) {
    *total += 1;  // error: uninit-read
}

SCENARIO(half_of_a_counter_cleared) {
    long* total;
    cudaMalloc(&total, sizeof(long));
    cudaMemset(total, 0, sizeof(int));  // related
    count_once<<<1, 1>>>(total);
    printf("%ld\n", fetch(total));
}

__global__ void show(const int* values) {
    printf("%d\n", values[threadIdx.x]);  // error: uninit-read
}

SCENARIO(junk_printed_by_a_kernel) {
    int* values;
    cudaMalloc(&values, BYTES);
    show<<<1, 1>>>(values);
    cudaDeviceSynchronize();
}

__global__ void logarithms(float* values) {
    values[threadIdx.x] = logf(values[threadIdx.x]);  // warning: non-finite
}

SCENARIO(logarithm_of_zero) {
    float* values = upload(std::vector<float>{2, 0});
    logarithms<<<1, 2>>>(values);
    fetch(values + 1);
}

__global__ void exponentials(double* values) {
    values[threadIdx.x] = exp(values[threadIdx.x]);  // warning: non-finite
}

SCENARIO(exponential_too_large_in_managed_memory) {
    double* values;
    cudaMallocManaged(&values, 2 * sizeof(double));
    values[0] = values[1] = 1000;
    exponentials<<<1, 2>>>(values);
    cudaDeviceSynchronize();
    printf("%g\n", values[1]);  // related
}

__device__ float ratio;

__global__ void divide(float top, float bottom) {
    ratio = top / bottom;  // warning: non-finite
}

SCENARIO(infinity_in_a_variable) {
    float value;
    divide<<<1, 1>>>(1, 0);
    cudaMemcpyFromSymbol(&value, ratio, sizeof value);  // related
}

__global__ void show_root(float value) {
    printf("%g\n", sqrtf(value));  // warning: non-finite
}

SCENARIO(nan_printed_by_a_kernel) {
    show_root<<<1, 1>>>(-1);
    cudaDeviceSynchronize();
}

__global__ void means(float* totals, const float* counts) { totals[threadIdx.x] /= counts[threadIdx.x]; }
__global__ void mask(float* values) { values[threadIdx.x] = values[threadIdx.x] < 2 ? -INFINITY : values[threadIdx.x]; }

SCENARIO(infinities_that_were_given_or_meant) {
    float *given = upload(std::vector<float>{1, INFINITY}), *masked = upload(std::vector<float>{1, 2});
    mask<<<1, 2>>>(masked);
    means<<<1, 2>>>(given, upload(std::vector<float>{2, 2}));
    assert(std::isinf(fetch(given + 1)) && std::isinf(fetch(masked)));
}

SCENARIO(nan_that_stays_on_the_device) {
    float* totals = upload(std::vector<float>{4, 0});
    means<<<1, 2>>>(totals, upload(std::vector<float>{2, 0}));
    assert(fetch(totals) == 2);
}

SCENARIO(total_as_uncleared_as_that_of_the_warm_up) {
    int *values = upload(ramp()), *scratch, *total;
    cudaMalloc(&scratch, sizeof(int));
    cudaMalloc(&total, sizeof(int));  // related
    add_up<<<BLOCKS, BLOCK>>>(values, N, scratch);
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);  // error: uninit-read
    printf("%d\n", fetch(total));
}
