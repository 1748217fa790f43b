// Correct programs that come close to a fault. Each checks its own result.
#include <unistd.h>

#include <cstring>
#include <thread>

#include "scenario.cuh"

constexpr int TOTAL = N * (N + 1) / 2;

SCENARIO(errors_that_are_handled) {
    int *huge, *total = zero();
    assert(cudaMalloc(&huge, size_t(1) << 50) == cudaErrorMemoryAllocation);
    fill<<<1, 2048>>>(total, 1, 5);
    if (cudaGetLastError() != cudaSuccess) fill<<<1, 1024>>>(total, 1, 5);
    assert(fetch(total) == 5);
}

SCENARIO(streams_ordered_by_an_event) {
    int *values = upload(ramp()), *total = zero();
    cudaStream_t first, second;
    cudaEvent_t filled;
    cudaDeviceSynchronize();
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreate(&filled);
    fill<<<BLOCKS, BLOCK, 0, first>>>(values, N, 5);
    cudaEventRecord(filled, first);
    cudaStreamWaitEvent(second, filled);
    add_up<<<BLOCKS, BLOCK, 0, second>>>(values, N, total);
    while (cudaStreamQuery(second) == cudaErrorNotReady) {}
    assert(fetch(total) == 5 * N);
}

__global__ void fill_every_other(int* out, int n, int parity) {
    if (global_index() < n && global_index() % 2 == parity) out[global_index()] = parity;
}

SCENARIO(streams_that_interleave_and_share_an_atomic) {
    int *values = upload(ramp()), *out = upload(ramp()), *total = zero();
    for (int half = 0; half < 2; half++) {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        fill_every_other<<<BLOCKS, BLOCK, 0, stream>>>(out, N, half);
        add_up<<<BLOCKS, BLOCK, 0, stream>>>(values + half * N / 2, N / 2, total);
    }
    assert(fetch(total) == TOTAL && fetch(out + 7) == 1);
}

SCENARIO(host_works_beside_a_kernel_on_one_page) {
    int* values;
    cudaMallocManaged(&values, BYTES);
    fill_every_other<<<BLOCKS, BLOCK>>>(values, N, 1);
    for (int i = 0; i < N; i += 2) values[i] = 2;
    cudaDeviceSynchronize();
    int* total = zero();
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);
    assert(values[1] == 1 && fetch(total) == 3 * N / 2);
}

SCENARIO(managed_memory_changed_between_launches) {
    int *values, *total;
    cudaMallocManaged(&values, BYTES);
    cudaMallocManaged(&total, sizeof(int));
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < N; i++) values[i] = round / 2;
        *total = 0;
        add_up<<<BLOCKS, BLOCK>>>(values, N, total);
        cudaDeviceSynchronize();
        assert(*total == round / 2 * N);
    }
}

SCENARIO(managed_memory_filled_by_a_system_call) {
    int* values;
    cudaMallocManaged(&values, 1 << 20);
    fill<<<BLOCKS, BLOCK>>>(values, N, 5);
    cudaDeviceSynchronize();
    assert(fread(values, 1, 1 << 20, fopen("/dev/zero", "rb")) == 1 << 20);
    int* total = zero();
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);
    assert(fetch(total) == 0);
}

struct Node {
    int value;
    Node* next;
};

__global__ void add_list(const Node* node, int* total) {
    for (*total = 0; node != nullptr; node = node->next) *total += node->value;
}

SCENARIO(pointers_inside_managed_and_pinned_memory) {
    Node* first;
    cudaMallocManaged(&first, sizeof(Node));
    cudaMallocHost(&first->next, sizeof(Node));
    first->value = 3;
    *first->next = {4, nullptr};
    int* total = zero();
    add_list<<<1, 1>>>(first, total);
    assert(fetch(total) == 7);
}

SCENARIO(registered_memory) {
    std::vector<int> values = ramp();
    int *mapped, *total = zero();
    CHECK(cudaHostRegister(values.data(), BYTES, cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&mapped, values.data(), 0));
    add_up<<<BLOCKS, BLOCK>>>(mapped, N, total);
    fill<<<BLOCKS, BLOCK>>>(mapped, N, 5);
    assert(fetch(total) == TOTAL && values[9] == 5);
    CHECK(cudaHostUnregister(values.data()));
}

struct Padded {
    char letter;
    double number;
};

__global__ void fill_padded(Padded* out) {
    out[threadIdx.x].letter = 'a';
    out[threadIdx.x].number = 2;
}

SCENARIO(structs_with_padding) {
    Padded *on_device, on_host[4];
    cudaMalloc(&on_device, sizeof on_host);
    fill_padded<<<1, 4>>>(on_device);
    cudaMemcpy(on_host, on_device, sizeof on_host, cudaMemcpyDeviceToHost);
    assert(on_host[3].number == 2);
}

__global__ void double_rows(int* rows, size_t pitch) {
    reinterpret_cast<int*>(reinterpret_cast<char*>(rows) + blockIdx.x * pitch)[threadIdx.x] *= 2;
}

SCENARIO(pitched_rows) {
    std::vector<int> values = ramp();
    const size_t width = 50 * sizeof(int);
    int* rows;
    size_t pitch;
    cudaMallocPitch(&rows, &pitch, width, 20);
    cudaMemcpy2D(rows, pitch, values.data(), width, width, 20, cudaMemcpyHostToDevice);
    double_rows<<<20, 50>>>(rows, pitch);
    cudaMemcpy2D(values.data(), width, rows, pitch, width, 20, cudaMemcpyDeviceToHost);
    assert(values[N - 1] == 2 * N);
}

__global__ void add_chosen(const int* values, const int* indices, int n, int* total) {
    if (global_index() < n) atomicAdd(total, values[indices[global_index()]]);
}

__global__ void add_even(const int* values, int n, int* total) {
    int value = global_index() < n ? values[global_index()] : 0;
    if (global_index() % 2 == 0) atomicAdd(total, value);
}

__global__ void add_neighbours(const int* values, int n, int* total) {
    if (global_index() < n - 1) atomicAdd(total, values[global_index()] + values[global_index() + 1]);
}

SCENARIO(inputs_gathered) {
    std::vector<int> indices(N);
    for (int i = 0; i < N; i++) indices[i] = i % 960;
    int* total = zero();
    add_chosen<<<BLOCKS, BLOCK>>>(upload(ramp()), upload(indices), N, total);
    assert(fetch(total) == 960 * 961 / 2 + 40 * 41 / 2);
}

SCENARIO(inputs_skipped) {
    int* total = zero();
    add_even<<<BLOCKS, BLOCK>>>(upload(ramp()), N, total);
    add_up<<<BLOCKS, BLOCK>>>(upload(ramp()), 960, total);
    assert(fetch(total) == N * N / 4 + 960 * 961 / 2);
}

SCENARIO(inputs_used_twice) {
    int* total = zero();
    add_neighbours<<<BLOCKS, BLOCK>>>(upload(ramp()), N, total);
    assert(fetch(total) == 2 * TOTAL - 1 - N);
}

SCENARIO(host_threads) {
    auto work = [] {
        int* total = zero();
        add_up<<<BLOCKS, BLOCK, 0, cudaStreamPerThread>>>(upload(ramp()), N, total);
        assert(fetch(total) == TOTAL);
    };
    std::thread first(work), second(work);
    first.join();
    second.join();
}

SCENARIO(host_function_in_a_stream) {
    int* value;
    cudaMallocManaged(&value, sizeof(int));
    fill<<<1, 1>>>(value, 1, 5);
    cudaLaunchHostFunc(0, [](void* data) { *static_cast<int*>(data) += 1; }, value);
    cudaDeviceSynchronize();
    assert(*value == 6);
}

SCENARIO(more_memory_in_all_than_at_once) {
    for (int round = 0; round < 20; round++) {
        int* large;
        CHECK(cudaMalloc(&large, 128 << 20));
        CHECK(cudaFree(large));
    }
}

__device__ int counter = 1;
__global__ void count() { counter++; }

SCENARIO(variables_start_afresh_after_a_reset) {
    int value;
    count<<<1, 1>>>();
    cudaDeviceReset();
    count<<<1, 1>>>();
    cudaMemcpyFromSymbol(&value, counter, sizeof value);
    assert(value == 2);
}

SCENARIO(missing_function_that_is_never_called) {
    cudaGraph_t graph;
    if (getpid() == 0) cudaGraphCreate(&graph, 0);
}
