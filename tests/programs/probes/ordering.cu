// Prints what each call waits for. A GPU and `lab exec` must print the same.
#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>
#include <cuda_runtime.h>

#define SHOW(call) printf("  %s -> %d\n", #call, call)

// It takes a tenth of a second, so it is still running when the host asks.
__global__ void slow() {
    for (int i = 0; i < 200; i++) __nanosleep(500000);
}

cudaStream_t blocking, other, non_blocking;
cudaEvent_t start, stop;

void begin(const char* title) {
    cudaDeviceSynchronize();
    printf("%s\n", title);
}

void events() {
    float ms;
    begin("an event is work in its stream, even in an idle one");
    cudaEventRecord(start);
    cudaDeviceSynchronize();
    int not_ready = 0;
    for (int i = 0; i < 100; i++) {
        cudaEventRecord(stop);
        not_ready += cudaEventElapsedTime(&ms, start, stop) == cudaErrorNotReady;
        cudaEventSynchronize(stop);
    }
    printf("  mostly not ready: %d\n", not_ready > 50);
    SHOW(cudaEventElapsedTime(&ms, start, stop));
}

void queries() {
    begin("a query is no wait");
    slow<<<1, 1, 0, blocking>>>();
    cudaEventRecord(stop, blocking);
    SHOW(cudaStreamQuery(blocking));
    SHOW(cudaEventQuery(stop));
    SHOW(cudaGetLastError());
    while (cudaEventQuery(stop) == cudaErrorNotReady) {}
    SHOW(cudaStreamQuery(blocking));
}

void default_stream() {
    begin("an empty stream does not wait for the default one");
    slow<<<1, 1>>>();
    SHOW(cudaStreamQuery(blocking));
    SHOW(cudaStreamSynchronize(blocking));
    SHOW(cudaStreamQuery(0));

    begin("an event in it does");
    slow<<<1, 1>>>();
    cudaEventRecord(stop, blocking);
    SHOW(cudaStreamSynchronize(blocking));
    SHOW(cudaStreamQuery(0));

    begin("the default stream waits for the blocking ones");
    slow<<<1, 1, 0, blocking>>>();
    SHOW(cudaStreamQuery(0));
    SHOW(cudaStreamSynchronize(0));
    SHOW(cudaStreamQuery(blocking));

    begin("and not for the others");
    slow<<<1, 1, 0, non_blocking>>>();
    SHOW(cudaStreamSynchronize(0));
    SHOW(cudaStreamQuery(non_blocking));
}

void pageable_copies() {
    const int n = 1 << 18;
    std::vector<int> values(n);
    int* copy;
    cudaMalloc(&copy, n * sizeof(int));

    begin("an upload waits for earlier work");
    slow<<<1, 1>>>();
    cudaEventRecord(stop);
    cudaMemcpy(copy, values.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    SHOW(cudaEventQuery(stop));

    begin("a small one too");
    slow<<<1, 1>>>();
    cudaEventRecord(stop);
    cudaMemcpy(copy, values.data(), sizeof(int), cudaMemcpyHostToDevice);
    SHOW(cudaEventQuery(stop));

    begin("but not for its own end");
    int not_ready = 0;
    for (int i = 0; i < 20; i++) {
        cudaMemcpy(copy, values.data(), n * sizeof(int), cudaMemcpyHostToDevice);
        not_ready += cudaStreamQuery(0) == cudaErrorNotReady;
        cudaDeviceSynchronize();
    }
    printf("  mostly not ready: %d\n", not_ready > 10);

    begin("an asynchronous fetch into pageable memory waits");
    slow<<<1, 1, 0, blocking>>>();
    cudaEventRecord(stop, blocking);
    cudaMemcpyAsync(values.data(), copy, sizeof(int), cudaMemcpyDeviceToHost, blocking);
    SHOW(cudaEventQuery(stop));
}

void ordered_memory() {
    int* pooled;
    cudaMallocAsync(&pooled, 4, blocking);
    cudaFreeAsync(pooled, blocking);

    begin("memory from cudaMallocAsync is ordered by its stream, and no call on it waits");
    slow<<<1, 1, 0, other>>>();
    SHOW(cudaMallocAsync(&pooled, 4, blocking));
    SHOW(cudaStreamSynchronize(blocking));
    SHOW(cudaFree(pooled));
    SHOW(cudaStreamQuery(other));
}

struct Visit {
    std::thread::id thread;
    std::atomic<bool> is_done{false};
    cudaError_t status;
};

void host_functions() {
    begin("a host function runs later, on another thread, and may not call CUDA");
    Visit visit;
    slow<<<1, 1, 0, blocking>>>();
    cudaLaunchHostFunc(blocking, [](void* data) {
        Visit& visit = *static_cast<Visit*>(data);
        visit.thread = std::this_thread::get_id();
        visit.status = cudaStreamQuery(other);
        visit.is_done = true;
    }, &visit);
    printf("  done at once: %d\n", visit.is_done.load());
    SHOW(cudaStreamSynchronize(blocking));
    printf("  done: %d, on this thread: %d\n", visit.is_done.load(), visit.thread == std::this_thread::get_id());
    SHOW(visit.status);
}

int main() {
    cudaStreamCreate(&blocking);
    cudaStreamCreate(&other);
    cudaStreamCreateWithFlags(&non_blocking, cudaStreamNonBlocking);
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    slow<<<1, 1>>>();
    events();
    queries();
    default_stream();
    pageable_copies();
    ordered_memory();
    host_functions();
}
