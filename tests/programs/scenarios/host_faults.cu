// Mistakes in calls, copies and waiting.
#include <cstring>

#include "scenario.cuh"

__device__ int counter;
int global_array[10];

__global__ void greet() { printf("hello\n"); }

SCENARIO(block_too_large) {
    int* total = zero();
    fill<<<1, 2048>>>(total, 1, 5);  // error: launch-error
    cudaDeviceSynchronize();
}

SCENARIO(last_error_thrown_away) {
    fill<<<0, 1>>>(zero(), 1, 5);  // error: launch-error
    cudaGetLastError();
}

SCENARIO(error_that_ends_the_program) {
    int* values;
    cudaMalloc(&values, N);  // related
    CHECK(cudaMemset(values, 0, BYTES));  // error: api-error
}

SCENARIO(status_kept_but_not_read) {
    int* values;
    cudaError_t status = cudaMalloc(&values, size_t(-4));  // error: api-error
}

SCENARIO(copy_past_the_device_array) {
    int* values;
    cudaMalloc(&values, N);  // related
    cudaMemcpy(values, ramp().data(), BYTES, cudaMemcpyHostToDevice);  // error: api-error
}

SCENARIO(copy_past_the_heap_array) {
    std::vector<int> few(N - 1);
    cudaMemcpy(few.data(), upload(ramp()), BYTES, cudaMemcpyDeviceToHost);  // error: out-of-bounds
}

SCENARIO(copy_from_past_the_heap_array) {
    int* few = (int*)calloc(N, 1);
    cudaMemcpy(upload(ramp()), few, BYTES, cudaMemcpyHostToDevice);  // error: out-of-bounds
}

SCENARIO(copy_past_a_local_variable) {
    int total;
    cudaMemcpy(&total, upload(ramp()), sizeof(long), cudaMemcpyDeviceToHost);  // error: out-of-bounds
}

SCENARIO(copy_past_a_global_array) {
    cudaMemcpy(global_array + 5, upload(ramp()), 24, cudaMemcpyDeviceToHost);  // error: out-of-bounds
}

SCENARIO(symbol_taken_for_a_pointer) {
    int value;
    cudaMemcpy(&value, &counter, sizeof value, cudaMemcpyDeviceToHost);  // error: api-error
}

SCENARIO(freed_twice) {
    int* total = zero();
    cudaFree(total);  // related
    cudaFree(total);  // error: api-error
}

SCENARIO(pinned_memory_freed_as_device_memory) {
    int* pinned;
    cudaMallocHost(&pinned, BYTES);  // related
    cudaFree(pinned);                // error: api-error
}

SCENARIO(copy_after_free) {
    int value, *total = zero();
    cudaFree(total);  // related
    cudaMemcpy(&value, total, sizeof value, cudaMemcpyDeviceToHost);  // error: use-after-free
}

SCENARIO(host_uses_freed_managed_memory) {
    int* values;
    cudaMallocManaged(&values, BYTES);
    cudaFree(values);  // related
    values[3] = 1;     // error: use-after-free
}

SCENARIO(host_follows_a_device_pointer) {
    int* values;
    cudaMalloc(&values, BYTES);  // related
    values[3] = 1;               // error: out-of-bounds
}

SCENARIO(refused_launch_that_is_only_printed) {
    fill<<<1, 2048>>>(zero(), 1, 5);  // error: launch-error
    puts(cudaGetErrorString(cudaGetLastError()));
}

#define UNCHECKED(call) do { (void)(call); } while (0)

SCENARIO(status_that_a_macro_drops) {
    UNCHECKED(cudaMemset(zero(), 0, BYTES));  // error: api-error
}

__global__ void increment(int* total) {
    atomicAdd(total, 1);  // error: uninit-read
}

SCENARIO(managed_total_never_zeroed) {
    int* total;
    cudaMallocManaged(&total, sizeof(int));  // related
    increment<<<1, 1>>>(total);              // related
    cudaDeviceSynchronize();
    printf("%d\n", *total);  // related
}

__global__ void twice(double* value) {
    *value *= 2;  // error: uninit-read
}

SCENARIO(copy_of_half_a_double) {
    double value = 1.5, *copy;
    cudaMalloc(&copy, sizeof(double));
    cudaMemcpy(copy, &value, sizeof(float), cudaMemcpyHostToDevice);
    twice<<<1, 1>>>(copy);
    printf("%g\n", fetch(copy));
}

SCENARIO(pinned_result_read_before_its_copy_ends) {
    int* pinned;
    cudaMallocHost(&pinned, BYTES);
    cudaMemcpyAsync(pinned, upload(ramp()), BYTES, cudaMemcpyDeviceToHost);  // related
    printf("%d\n", pinned[7]);  // error: data-race
}

SCENARIO(pinned_input_reused_before_its_copy_ends) {
    int *pinned, *values = upload(ramp());
    cudaMallocHost(&pinned, BYTES);
    memset(pinned, 0, BYTES);
    cudaMemcpyAsync(values, pinned, BYTES, cudaMemcpyHostToDevice);  // related
    pinned[7] = 1;  // error: data-race
}

SCENARIO(two_streams_with_no_event) {
    int *values = upload(ramp()), *total = zero();
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    fill<<<BLOCKS, BLOCK, 0, first>>>(values, N, 5);         // related
    add_up<<<BLOCKS, BLOCK, 0, second>>>(values, N, total);  // error: data-race
    cudaDeviceSynchronize();
}

SCENARIO(wait_for_the_wrong_stream) {
    int* values;
    cudaMallocManaged(&values, BYTES);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    fill<<<BLOCKS, BLOCK, 0, first>>>(values, N, 5);  // related
    cudaStreamSynchronize(second);
    printf("%d\n", values[N - 1]);  // error: data-race
}

SCENARIO(time_read_before_the_event) {
    float ms;
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    fill<<<1, 1>>>(zero(), 1, 5);
    cudaEventRecord(stop);
    cudaEventElapsedTime(&ms, start, stop);  // error: api-error
}

SCENARIO(stream_used_after_it_is_destroyed) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamDestroy(stream);
    fill<<<1, 1, 0, stream>>>(zero(), 1, 5);  // error: use-after-free
}

SCENARIO(written_for_two_devices) {
    cudaSetDevice(1);  // warning: api-error
    fill<<<1, 1>>>(zero(), 1, 5);
    cudaSetDevice(1);
}

SCENARIO(output_nobody_waits_for) {
    greet<<<1, 1>>>();  // warning: data-race
}
