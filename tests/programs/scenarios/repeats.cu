// Timing loops. Each launches 100 times or 200, and checks that no repeat changes the result.
#include "scenario.cuh"

constexpr int LARGE = 1 << 14;
constexpr int LARGE_TOTAL = LARGE / 2 * (LARGE + 1);
constexpr int ROUNDS = 100;

__global__ void negate(const int* in, int* out) { out[global_index()] = -in[global_index()]; }

SCENARIO(same_output_each_time) {
    int *in = upload(ramp(LARGE)), *out = upload(ramp(LARGE));
    for (int round = 0; round < ROUNDS; round++) negate<<<LARGE / BLOCK, BLOCK>>>(in, out);
    assert(fetch(out + 9) == -10);
}

SCENARIO(total_zeroed_each_time) {
    int *values = upload(ramp(LARGE)), *total = zero();
    for (int round = 0; round < ROUNDS; round++) {
        cudaMemset(total, 0, sizeof(int));
        add_up<<<LARGE / BLOCK, BLOCK>>>(values, LARGE, total);
        assert(fetch(total) == LARGE_TOTAL);
    }
}

SCENARIO(uploaded_each_time_and_changed_in_place) {
    std::vector<int> values = ramp(LARGE);
    int *data = upload(values), *total = zero();
    for (int round = 0; round < ROUNDS; round++) {
        cudaMemcpy(data, values.data(), LARGE * sizeof(int), cudaMemcpyHostToDevice);
        cudaMemset(total, 0, sizeof(int));
        negate<<<LARGE / BLOCK, BLOCK>>>(data, data);
        add_up<<<LARGE / BLOCK, BLOCK>>>(data, LARGE, total);
        assert(fetch(total) == -LARGE_TOTAL);
    }
}

SCENARIO(total_never_zeroed) {
    int *values = upload(ramp()), *total = zero();
    for (int round = 0; round < ROUNDS; round++) add_up<<<BLOCKS, BLOCK>>>(values, N, total);
    assert(fetch(total) == ROUNDS * N * (N + 1) / 2);
}

SCENARIO(one_input_changed_each_time) {
    int *values = upload(ramp()), *total = zero();
    for (int round = 0; round < ROUNDS; round++) {
        cudaMemcpy(values, &round, sizeof(int), cudaMemcpyHostToDevice);
        cudaMemset(total, 0, sizeof(int));
        add_up<<<BLOCKS, BLOCK>>>(values, N, total);
        assert(fetch(total) == N * (N + 1) / 2 - 1 + round);
    }
}

SCENARIO(total_allocated_each_time) {
    int* values = upload(ramp(LARGE));
    for (int round = 0; round < ROUNDS; round++) {
        int* total = zero();
        add_up<<<LARGE / BLOCK, BLOCK>>>(values, LARGE, total);
        assert(fetch(total) == LARGE_TOTAL);
        cudaFree(total);
    }
}

SCENARIO(everything_allocated_each_time) {
    for (int round = 0; round < ROUNDS; round++) {
        int *values = upload(ramp(LARGE)), *total = zero();
        add_up<<<LARGE / BLOCK, BLOCK>>>(values, LARGE, total);
        assert(fetch(total) == LARGE_TOTAL);
        cudaFree(values), cudaFree(total);
    }
}

__global__ void store_own_address(void** cell) { *cell = cell; }

SCENARIO(address_stored_each_time) {
    for (int round = 0; round < ROUNDS; round++) {
        void** cell = upload(std::vector<void*>(1));
        store_own_address<<<1, 1>>>(cell);
        assert(fetch(cell) == cell);
        cudaFree(cell);
    }
}

__global__ void find_among(const int* wanted, int* const* table, int* place) {
    if (table[threadIdx.x] == wanted) *place = threadIdx.x;
}

SCENARIO(address_compared_each_time) {
    std::vector<int*> arrays(ROUNDS);
    for (int*& array : arrays) array = zero();
    int **table = upload(arrays), *place = zero();
    for (int round = 0; round < ROUNDS; round++) {
        cudaMemset(place, 0, sizeof(int));
        find_among<<<1, ROUNDS>>>(arrays[round], table, place);
        assert(fetch(place) == round);
    }
}
