// Programs that are large in one way each.
#include "scenario.cuh"

constexpr int MANY_BLOCKS = 1 << 16;

__global__ void churn(unsigned* out) {
    unsigned state = global_index();
    for (int turn = 0; turn < 1000; turn++) state = state * state + turn;
    if (threadIdx.x == 0) out[blockIdx.x] = state;
}

SCENARIO(last_block_overruns) {
    churn<<<MANY_BLOCKS, BLOCK>>>(upload(std::vector<unsigned>(MANY_BLOCKS - 1)));
    cudaDeviceSynchronize();
}

__global__ void count_in_turn(volatile int* turn) {
    while (*turn != blockIdx.x) {}
    *turn = blockIdx.x + 1;
}

SCENARIO(blocks_take_turns) {
    count_in_turn<<<MANY_BLOCKS, 1>>>(zero());
    cudaDeviceSynchronize();
}

SCENARIO(flushes_the_cache) {
    size_t bytes = 256 << 20;
    char* scratch;
    CHECK(cudaMalloc(&scratch, bytes));
    for (int round = 0; round < 1000; round++) CHECK(cudaMemset(scratch, round, bytes));
    assert(fetch(scratch + 12345) == char(999));
}

SCENARIO(prints_a_million_results) {
    for (int i = 0; i < 1 << 20; i++) printf("result[%d] = %f\n", i, i / 3.0);
}
