// What the host has waited for, and what it only seems to have.
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

#include "scenario.cuh"

int* managed(int n = N) {
    int* values;
    cudaMallocManaged(&values, n * sizeof(int));
    std::memset(values, 0, n * sizeof(int));
    return values;
}

cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

SCENARIO(first_touch_of_a_page_is_harmless) {
    int* values = managed();
    fill<<<1, 8>>>(values + 8, 8, 5);                    // related
    for (int i = 0; i < 16; i++) printf("%d", values[i]);  // error: data-race
}

SCENARIO(input_changed_in_place_while_it_is_read) {
    int* values = managed();
    add_up<<<BLOCKS, BLOCK>>>(values, N, zero());  // related
    assert(*values == 0);
    *values += 1;  // error: data-race
}

SCENARIO(result_copied_by_the_library_too_soon) {
    int *values = managed(), copy[N];
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    std::memcpy(copy, values, BYTES);  // error: data-race
}

SCENARIO(text_compared_too_soon) {
    int* text = managed();
    fill<<<1, 1>>>(text, 1, 'a');
    printf("%d\n", std::strcmp((char*)text, "a"));  // error: data-race
}

SCENARIO(input_scanned_in_too_soon) {
    int* values = managed();
    add_up<<<BLOCKS, BLOCK>>>(values, N, zero());
    sscanf("1", "%d", values);  // error: data-race
}

__global__ void read_points(const int3* points, int* xs) { xs[threadIdx.x] = points[threadIdx.x].x; }

void set_points(void* points) {
    for (int i = 0; i < 8; i++) static_cast<int3*>(points)[i] = make_int3(rand(), i, i);
}

int x_of(int3 point) { return point.x; }

SCENARIO(struct_passed_by_value_too_soon) {
    int* values = managed();
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);  // related
    printf("%d\n", x_of(*(int3*)values));  // error: data-race
}

SCENARIO(struct_passed_by_value_too_soon_the_second_time) {
    int* values = managed();
    for (int round = 0; round < 2; round++) {
        x_of(*(int3*)values);  // error: data-race
        fill<<<BLOCKS, BLOCK>>>(values, N, 5);  // related
    }
}

SCENARIO(structs_passed_by_value_in_turn) {
    int3* points = (int3*)managed();
    for (int round = 0; round < 3; round++) {
        assert(x_of(points[1]) == round);
        fill<<<BLOCKS, BLOCK>>>((int*)points, N, round + 1);
        cudaDeviceSynchronize();
    }
}

SCENARIO(structs_assigned_too_soon) {
    int3* points = (int3*)managed();
    read_points<<<1, 8>>>(points, managed());  // related
    set_points(points);
    cudaDeviceSynchronize();  // error: data-race
}

SCENARIO(structs_assigned_during_a_second_upload) {
    int3 *points, *on_device = (int3*)upload(ramp());
    cudaMallocHost(&points, 8 * sizeof(int3));
    set_points(points);
    cudaMemcpy(on_device, points, 8 * sizeof(int3), cudaMemcpyDefault);
    cudaMemcpyAsync(on_device, points, 8 * sizeof(int3), cudaMemcpyDefault);  // related
    set_points(points);
    cudaDeviceSynchronize();  // error: data-race
}

SCENARIO(struct_assigned_after_stores_that_change_nothing) {
    int3* points = (int3*)managed();
    int* xs = managed();
    for (int round = 0; round < 3; round++) {
        if (round < 2) points->x = 3;
        if (round == 2) *points = make_int3(7, 0, 0);
        read_points<<<1, 1>>>(points, xs);
        cudaDeviceSynchronize();
    }
    assert(xs[0] == 7);
}

SCENARIO(structs_assigned_in_turn) {
    int3 *pinned, *points = (int3*)managed();
    cudaMallocHost(&pinned, 8 * sizeof(int3));
    cudaStream_t stream = new_stream();
    for (int round = 0; round < 4; round++) {
        set_points(pinned);
        set_points(points);
        cudaMemcpyAsync(pinned, points, 4 * sizeof(int3), cudaMemcpyDefault, stream);
        cudaMemcpyAsync(points + 4, pinned + 4, 4 * sizeof(int3), cudaMemcpyDefault, stream);
        if (round % 2 == 1) cudaLaunchHostFunc(stream, set_points, points);
        read_points<<<1, 8, 0, stream>>>(points, managed());
        cudaStreamSynchronize(stream);
    }
}

SCENARIO(registered_memory_read_too_soon) {
    std::vector<int> values(N);
    cudaHostRegister(values.data(), BYTES, 0);
    cudaMemcpyAsync(values.data(), upload(ramp()), BYTES, cudaMemcpyDeviceToHost);  // related
    printf("%d\n", values[7]);  // error: data-race
}

SCENARIO(one_past_a_managed_array) {
    int* values = managed();
    values[N] = 1;  // error: out-of-bounds
}

SCENARIO(query_taken_for_a_wait) {
    int* values = managed();
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    for (int i = 0; i < 10; i++) cudaStreamQuery(0);
    printf("%d\n", *values);  // error: data-race
}

SCENARIO(query_repeated_until_it_succeeds) {
    int* values = managed();
    cudaEvent_t filled;
    cudaEventCreate(&filled);
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    cudaEventRecord(filled);
    while (cudaEventQuery(filled) != cudaSuccess) {}
    assert(*values == 5);
}

SCENARIO(wait_for_an_empty_stream) {
    int* values = managed();
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    cudaStreamSynchronize(new_stream());
    printf("%d\n", *values);  // error: data-race
}

SCENARIO(upload_and_then_a_stream_that_does_not_block) {
    int *total = managed(1), *values = upload(ramp());
    add_up<<<BLOCKS, BLOCK, 0, new_stream(cudaStreamNonBlocking)>>>(values, N, total);  // error: data-race
    cudaDeviceSynchronize();
}

SCENARIO(pooled_memory_in_another_stream) {
    int* values;
    cudaMallocAsync(&values, BYTES, new_stream());           // related
    fill<<<BLOCKS, BLOCK, 0, new_stream()>>>(values, N, 5);  // error: data-race
    cudaDeviceSynchronize();
}

SCENARIO(pooled_memory_freed_without_a_wait) {
    int* values;
    cudaMallocAsync(&values, BYTES, 0);
    cudaDeviceSynchronize();
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);  // related
    cudaFree(values);                       // error: data-race
}

SCENARIO(pooled_memory_in_its_own_stream) {
    int* values;
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    cudaMallocAsync(&values, BYTES, stream);
    fill<<<BLOCKS, BLOCK, 0, stream>>>(values, N, 5);
    cudaFreeAsync(values, stream);
    cudaStreamSynchronize(stream);
}

SCENARIO(host_function_taken_for_a_wait) {
    int* values = managed();
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    cudaLaunchHostFunc(0, [](void* data) { printf("%d\n", *static_cast<int*>(data)); }, values);
    cudaEvent_t unrelated;
    cudaEventCreate(&unrelated);
    printf("%d\n", values[1]);  // error: data-race
}

SCENARIO(output_of_a_host_function_read_too_soon) {
    int* value = managed(1);
    cudaLaunchHostFunc(0, [](void* data) { *static_cast<int*>(data) = 7; }, value);  // related
    printf("%d\n", *value);  // error: data-race
}

std::mutex lock;
std::condition_variable changed;
bool is_done = false;

SCENARIO(host_function_that_signals) {
    int* values = managed();
    std::unique_lock<std::mutex> held(lock);
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    cudaLaunchHostFunc(0, [](void*) {
        std::lock_guard<std::mutex> held(lock);
        is_done = true;
        changed.notify_one();
    }, nullptr);
    changed.wait(held, [] { return is_done; });
    assert(*values == 5);
}

std::thread reader;

SCENARIO(host_function_that_starts_a_thread) {
    int* values = managed();
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    cudaLaunchHostFunc(0, [](void* data) {
        reader = std::thread([data] { assert(*static_cast<int*>(data) == 5); });
    }, values);
    cudaFree(nullptr);
    reader.join();
}

std::atomic<bool> is_open;

SCENARIO(host_function_that_holds_its_stream_up) {
    int* values = managed();
    cudaLaunchHostFunc(0, [](void*) { while (!is_open) std::this_thread::yield(); }, nullptr);
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    is_open = true;
    cudaDeviceSynchronize();
    assert(*values == 5);
}

SCENARIO(host_function_that_feeds_a_kernel) {
    int *values = managed(), *total = zero();
    cudaLaunchHostFunc(0, [](void* data) { *static_cast<int*>(data) = 7; }, values);
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);
    assert(fetch(total) == 7);
}

__global__ void publish(int* value, volatile int* is_ready) {
    *value = 5;
    __threadfence_system();
    *is_ready = 1;
}

SCENARIO(flag_raised_for_the_host) {
    int *value = managed(1), *is_ready = managed(1);
    publish<<<1, 1>>>(value, is_ready);
    while (*(volatile int*)is_ready == 0) {}
    assert(*value == 5);
}

SCENARIO(flag_that_the_host_ignores) {
    int *value = managed(1), *is_ready = managed(1);
    publish<<<1, 1>>>(value, is_ready);
    printf("%d\n", *value);  // error: data-race
}
