// Programs that do not end well. Each first makes a mistake, whose finding must not be lost.
#include <unistd.h>

#include <stdexcept>
#include <thread>

#include "scenario.cuh"

void make_a_mistake() {
    fill<<<1, 2>>>(zero(), 2, 5);
    cudaDeviceSynchronize();
}

__global__ void spin(volatile int* flag) {
    for (unsigned turns = 0; *flag == 0; turns++) flag[1] = turns;
}

SCENARIO(null_pointer) {
    make_a_mistake();
    printf("before\n");
    *(volatile int*)nullptr = 1;
}

int recurse(int depth) { return recurse(depth + 1) + 1; }

SCENARIO(stack_overflow) {
    make_a_mistake();
    recurse(0);
}

SCENARIO(exception) {
    make_a_mistake();
    throw std::runtime_error("thrown");
}

SCENARIO(division_by_zero) {
    make_a_mistake();
    volatile int none = 0;
    printf("%d\n", N / none);
}

SCENARIO(exit_in_mid_launch) {
    make_a_mistake();
    fill<<<BLOCKS, BLOCK>>>(upload(ramp()), N, 5);
    exit(7);
}

SCENARIO(exit_from_another_thread) {
    make_a_mistake();
    int* flag = upload(std::vector<int>(2));
    std::thread([] { usleep(200000), _exit(7); }).detach();
    spin<<<1, 1>>>(flag);
    cudaDeviceSynchronize();
}

SCENARIO(endless_loop) {
    make_a_mistake();
    printf("%d\n", getpid());
    for (volatile bool forever = true; forever;) {}
}

SCENARIO(endless_output) {
    make_a_mistake();
    for (;;) puts("again");
}

SCENARIO(endless_kernel) {
    make_a_mistake();
    printf("%d\n", getpid());
    spin<<<1, 1>>>(upload(std::vector<int>(2)));
    cudaDeviceSynchronize();
}

SCENARIO(child_left_running) {
    make_a_mistake();
    if (pid_t child = fork()) printf("%d\n", child);
    else pause();
}

SCENARIO(missing_function) {
    make_a_mistake();
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
}

SCENARIO(too_much_memory) {
    make_a_mistake();
    int* values;
    cudaMalloc(&values, size_t(8) << 30);
}

SCENARIO(too_large_a_launch) {
    make_a_mistake();
    fill<<<1 << 19, 1024>>>(zero(), 1, 5);
}

SCENARIO(endless_copies) {
    make_a_mistake();
    std::vector<int> values = ramp(1 << 18);
    int* copy = upload(values);
    for (;;) cudaMemcpy(copy, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice);
}
