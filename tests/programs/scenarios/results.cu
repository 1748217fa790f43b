// Sums in the shapes that real programs give them, for `--op sum`.
#include "scenario.cuh"

constexpr int TOTAL = N * (N + 1) / 2;

__global__ void block_sums(const int* values, int n, int* sums) {
    __shared__ int partial[BLOCK];
    int t = threadIdx.x;
    partial[t] = global_index() < n ? values[global_index()] : 0;
    __syncthreads();
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        if (t < stride) partial[t] += partial[t + stride];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = partial[0];
}

int* partials() { return upload(std::vector<int>(BLOCKS)); }

SCENARIO(total_fetched_with_the_partials_behind_it) {
    int* sums = partials();
    block_sums<<<BLOCKS, BLOCK>>>(upload(ramp()), N, sums);
    block_sums<<<1, BLOCK>>>(sums, BLOCKS, sums);
    int all[BLOCKS];
    cudaMemcpy(all, sums, sizeof all, cudaMemcpyDeviceToHost);
    assert(all[0] == TOTAL);
}

SCENARIO(partials_fetched_one_by_one) {
    int total = 0, *sums = partials();
    block_sums<<<BLOCKS, BLOCK>>>(upload(ramp()), N, sums);
    for (int block = 0; block < BLOCKS; block++) total += fetch(sums + block);
    assert(total == TOTAL);
}

SCENARIO(a_partial_printed_on_the_way) {
    int *sums = partials(), *total = zero();
    block_sums<<<BLOCKS, BLOCK>>>(upload(ramp()), N, sums);
    printf("%d\n", fetch(sums));
    add_up<<<1, BLOCK>>>(sums, BLOCKS, total);
    assert(fetch(total) == TOTAL);
}

SCENARIO(equal_chunks_through_one_buffer) {
    std::vector<int> ones(BLOCK, 1);
    int *chunk = upload(ones), *total = zero();
    for (int round = 0; round < 5; round++) {
        cudaMemcpy(chunk, ones.data(), BLOCK * sizeof(int), cudaMemcpyHostToDevice);
        add_up<<<1, BLOCK>>>(chunk, BLOCK, total);
    }
    assert(fetch(total) == 5 * BLOCK);
}

SCENARIO(a_sweep_over_lengths) {
    int* values = upload(ramp());
    for (int n : {100, 500, N}) {
        int* total = zero();
        add_up<<<BLOCKS, BLOCK>>>(values, n, total);
        assert(fetch(total) == n * (n + 1) / 2);
    }
}

SCENARIO(managed_input_and_total) {
    int *values, *total;
    cudaMallocManaged(&values, BYTES);
    cudaMallocManaged(&total, sizeof(int));
    for (int i = 0; i < N; i++) values[i] = i + 1;
    *total = 0;
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);
    cudaDeviceSynchronize();
    assert(*total == TOTAL);
}

SCENARIO(one_of_two_kernels_has_a_short_grid) {
    int *values = upload(ramp()), *first = zero(), *second = zero();
    add_up<<<BLOCKS, BLOCK>>>(values, N, first);
    fetch(first);
    add_up<<<N / BLOCK, BLOCK>>>(values, N, second);  // error: dropped-input
    fetch(second);
}

SCENARIO(launched_twice_onto_one_total) {
    int *values = upload(ramp()), *total = zero();
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);  // error: repeated-input
    fetch(total);
}

SCENARIO(equal_chunks_each_in_an_array_of_its_own) {
    int* total = zero();
    for (int chunk = 0; chunk < 6; chunk++) {
        int* ones = upload(std::vector<int>(N, 1));
        add_up<<<BLOCKS, BLOCK>>>(ones, N, total);
        cudaFree(ones);
        assert(fetch(total) == (chunk + 1) * N);
    }
}
