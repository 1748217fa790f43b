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

__global__ void add_ends(const int* values, int n, int* total) {
    __shared__ int slots[BLOCK];
    if (global_index() < n) slots[threadIdx.x] = values[global_index()];
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, slots[0] + slots[BLOCK - 1]);
}

SCENARIO(last_block_adds_junk) {
    int n = MANY_BLOCKS * BLOCK - 1;
    add_ends<<<MANY_BLOCKS, BLOCK>>>(upload(ramp(n)), n, zero());
    cudaDeviceSynchronize();
}

__global__ void halve_to_one(unsigned n, unsigned* out) {
    unsigned seen = 0;
    for (unsigned left = n - global_index(); left != 1; left /= 2) seen |= left;
    atomicOr(out, seen);
}

SCENARIO(last_block_never_ends) {
    halve_to_one<<<MANY_BLOCKS, BLOCK>>>(MANY_BLOCKS * BLOCK - 1, upload(std::vector<unsigned>(1)));
    cudaDeviceSynchronize();
}

__global__ void count_in_turn(volatile int* turn) {
    while (*turn != blockIdx.x) {}
    *turn = blockIdx.x + 1;
}

SCENARIO(blocks_take_turns) {
    count_in_turn<<<16 * MANY_BLOCKS, 1>>>(zero());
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
