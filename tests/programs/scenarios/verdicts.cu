// Results that are right, wrong or beyond telling. Each scenario names its operation and its verdict.
#include "reductions.cuh"

// Leaves each block's sum in its first element.
__global__ void sum_in_place(float* values, int n, int spacing) {
    int first = blockIdx.x * BLOCK * spacing;
    for (int i = first + spacing; i < min(n, first + BLOCK * spacing); i += spacing) values[first] += values[i];
}

__global__ void block_sums(const float* values, int n, float* sums) {
    float total = 0;
    for (int i = blockIdx.x * BLOCK; i < min(n, (blockIdx.x + 1) * BLOCK); i++) total += values[i];
    sums[blockIdx.x] = total;
}

SCENARIO(in_place_in_managed_memory) {  // sum: right
    float* values = managed(samples());
    sum_in_place<<<BLOCKS, 1>>>(values, N, 1);
    cudaDeviceSynchronize();
    sum_in_place<<<1, 1>>>(values, N, BLOCK);
    cudaDeviceSynchronize();
    printf("%g\n", *values);
}

SCENARIO(in_place_with_a_pass_forgotten) {  // sum: wrong
    float* values = managed(samples());
    sum_in_place<<<BLOCKS, 1>>>(values, N, 1);
    cudaDeviceSynchronize();
    printf("%g\n", *values);
}

SCENARIO(partials_added_by_the_host) {  // sum: right
    float* sums = allocate<float>(BLOCKS);
    block_sums<<<BLOCKS, 1>>>(upload(samples()), N, sums);
    print_sum(fetch_all(sums, BLOCKS));
}

SCENARIO(first_partial_taken_for_the_total) {  // sum: wrong
    float* sums = allocate<float>(BLOCKS);
    block_sums<<<BLOCKS, 1>>>(upload(samples()), N, sums);
    printf("%g\n", fetch_all(sums, BLOCKS)[0]);
}

SCENARIO(total_that_starts_at_one) {  // sum: wrong
    float* total = upload(std::vector<float>{1});
    sum<<<BLOCKS, BLOCK>>>(upload(samples()), N, total);
    printf("%g\n", fetch(total));
}

SCENARIO(second_of_two_tries_starts_at_one) {  // sum: wrong
    float* values = upload(samples());
    for (float start : {0, 1}) {
        float* total = upload(std::vector<float>{start});
        sum<<<BLOCKS, BLOCK>>>(values, N, total);
        printf("%g\n", fetch(total));
    }
}

SCENARIO(second_of_two_tries_adds_nothing) {  // sum: wrong
    float* values = upload(samples());
    for (int n : {N, 0}) {
        float* total = cleared<float>();
        sum<<<BLOCKS, BLOCK>>>(values, n, total);
        printf("%g\n", fetch(total));
    }
}

__device__ float table[N], table_total;
__global__ void sum_table() { atomicAdd(&table_total, table[threadIdx.x]); }

SCENARIO(data_and_result_in_variables) {  // sum: right
    float total;
    cudaMemcpyToSymbol(table, samples().data(), sizeof table);
    sum_table<<<1, N>>>();
    cudaMemcpyFromSymbol(&total, table_total, sizeof total);
    printf("%g\n", total);
}

SCENARIO(two_arrays_in_turn) {  // sum: right
    for (float shift : {0, 3}) {
        float* total = cleared<float>();
        sum<<<BLOCKS, BLOCK>>>(upload(samples(N, shift)), N, total);
        printf("%g\n", fetch(total));
    }
}

void sum_chunks(bool clears_each_time, bool moves_on = true) {
    std::vector<float> values = samples();
    float *copy = allocate<float>(N), *total = cleared<float>();
    for (int start = 0; start < N; start += N / 4) {
        if (clears_each_time) cudaMemset(total, 0, sizeof(float));
        cudaMemcpy(copy + start, &values[start], N / 4 * sizeof(float), cudaMemcpyHostToDevice);
        sum<<<BLOCKS, BLOCK>>>(copy + (moves_on ? start : 0), N / 4, total);
    }
    printf("%g\n", fetch(total));
}

SCENARIO(chunks) {  // sum: right
    sum_chunks(false);
}

SCENARIO(chunks_that_each_clear_the_total) {  // sum: wrong
    sum_chunks(true);
}

SCENARIO(chunks_of_which_only_the_first_is_read) {  // sum: wrong
    sum_chunks(true, false);
}

SCENARIO(data_made_by_a_kernel) {  // sum: right
    int *values = allocate<int>(N), *total = zero();
    fill<<<BLOCKS, BLOCK>>>(values, N, 3);
    add_up<<<BLOCKS, BLOCK>>>(values, N, total);
    printf("%d\n", fetch(total));
}

SCENARIO(total_that_wraps) {  // sum: wrong
    int* total = zero();
    add_up<<<BLOCKS, BLOCK>>>(upload(std::vector<int>(N, 1 << 30)), N, total);
    printf("%d\n", fetch(total));
}

SCENARIO(nothing_fetched) {  // sum: cannot-tell
    sum<<<BLOCKS, BLOCK>>>(upload(samples()), N, cleared<float>());
    cudaDeviceSynchronize();
}

__global__ void statistics(const float* values, int n, float* out) {
    float total = 0, squares = 0, least = FLT_MAX;
    for (int i = 0; i < n; i++) total += values[i], squares += values[i] * values[i], least = fminf(least, values[i]);
    out[0] = least, out[1] = total, out[2] = squares;
}

void print_statistics() {
    float* out = allocate<float>(3);
    statistics<<<1, 1>>>(upload(samples()), N, out);
    print_sum(fetch_all(out, 3));
}

SCENARIO(minimum_beside_other_statistics) {  // min: right
    print_statistics();
}

SCENARIO(variance_finished_by_the_host) {  // variance: right
    print_statistics();
}

__global__ void deviations(const float* values, int n, float mean, float* total) {
    if (global_index() < n) atomicAdd(total, (values[global_index()] - mean) * (values[global_index()] - mean));
}

void two_passes(int count) {
    float *values = upload(samples(N, 10)), *total = cleared<float>(), *squares = cleared<float>();
    sum<<<BLOCKS, BLOCK>>>(values, N, total);
    deviations<<<BLOCKS, BLOCK>>>(values, N, fetch(total) / count, squares);
    printf("%g\n", fetch(squares) / N);
}

SCENARIO(variance_in_two_passes) {  // variance: right
    two_passes(N);
}

SCENARIO(variance_about_the_mean_of_whole_blocks) {  // variance: wrong
    two_passes(BLOCKS * BLOCK);
}

__global__ void row_maxima(const float* values, int rows, int columns, int pitch, float start, float* maxima) {
    for (int i = 0; i < columns; i++) start = fmaxf(start, values[blockIdx.x * pitch + i]);
    maxima[blockIdx.x] = start;
}

void print_row_maxima(float start) {
    std::vector<float> values = samples(ROWS * COLUMNS);
    for (int i = 0; i < COLUMNS; i++) values[i] -= 10;
    float *rows, *maxima = allocate<float>(ROWS);
    size_t pitch, width = COLUMNS * sizeof(float);
    cudaMallocPitch(&rows, &pitch, width, ROWS);
    cudaMemcpy2D(rows, pitch, values.data(), width, width, ROWS, cudaMemcpyHostToDevice);
    row_maxima<<<ROWS, 1>>>(rows, ROWS, COLUMNS, pitch / sizeof(float), start, maxima);
    printf("%g\n", fetch_all(maxima, ROWS)[2]);
}

SCENARIO(maxima_of_pitched_rows) {  // max: right
    print_row_maxima(-FLT_MAX);
}

SCENARIO(maxima_of_rows_that_start_at_zero) {  // max: wrong
    print_row_maxima(0);
}

SCENARIO(maxima_of_rows_with_padding_between) {  // max: right
    float* maxima = allocate<float>(ROWS);
    row_maxima<<<ROWS, 1>>>(upload(samples(ROWS * 64)), ROWS, COLUMNS, 64, -FLT_MAX, maxima);
    print_sum(fetch_all(maxima, ROWS));
}

SCENARIO(maximum_of_an_array_padded_with_zeros) {  // max: right
    std::vector<float> values = samples(N, -10);
    values.resize(BLOCKS * BLOCK);
    float* maximum = allocate<float>(1);
    row_maxima<<<1, 1>>>(upload(values), 1, N, 0, -FLT_MAX, maximum);
    printf("%g\n", fetch(maximum));
}

__global__ void column_sums(const float* values, float* sums) {
    for (int row = 0; row < ROWS; row++) sums[threadIdx.x] += values[row * COLUMNS + threadIdx.x];
}

void print_first_column_sum() {
    float* sums = cleared<float>(COLUMNS);
    column_sums<<<1, COLUMNS>>>(upload(samples(ROWS * COLUMNS)), sums);
    printf("%g\n", fetch_all(sums, COLUMNS)[0]);
}

SCENARIO(one_column_or_one_partial) {  // sum: cannot-tell
    print_first_column_sum();
}

SCENARIO(one_column) {  // sum --columns: right
    print_first_column_sum();
}

__global__ void softmax(float* values, int columns, bool shifts_back) {
    float *row = values + blockIdx.x * columns, high = -FLT_MAX, total = 0;
    for (int i = 0; i < columns; i++) high = fmaxf(high, row[i]);
    for (int i = 0; i < columns; i++) total += expf(row[i] - high);
    for (int i = 0; i < columns; i++) row[i] = expf(row[i] - (shifts_back ? high : 0)) / total;
}

void print_softmax(bool shifts_back) {
    float* values = managed(samples(ROWS * COLUMNS));
    softmax<<<ROWS, 1>>>(values, COLUMNS, shifts_back);
    cudaDeviceSynchronize();
    printf("%g\n", *values);
}

SCENARIO(softmax_of_rows_in_place) {  // softmax: right
    print_softmax(true);
}

SCENARIO(softmax_with_half_a_shift) {  // softmax: wrong
    print_softmax(false);
}

__global__ void softmax_from_one(const float* values, int rows, int columns, float* out) {
    int first = blockIdx.x * columns;
    float total = 1;
    for (int i = first; i < first + columns; i++) total += expf(values[i]);
    for (int i = first; i < first + columns; i++) out[i] = expf(values[i]) / total;
}

SCENARIO(softmax_blamed_on_its_arithmetic_and_not_on_its_rows) {  // softmax: wrong-result
    float* out = allocate<float>(ROWS * COLUMNS);
    softmax_from_one<<<ROWS, 1>>>(upload(samples(ROWS * COLUMNS)), ROWS, COLUMNS, out);
    print_sum(fetch_all(out, ROWS * COLUMNS));
}

__global__ void layernorm(const float* values, const float* gain, const float* bias, float* out, int columns) {
    const float* row = values + blockIdx.x * columns;
    float mean = 0, variance = 0;
    for (int i = 0; i < columns; i++) mean += row[i] / columns;
    for (int i = 0; i < columns; i++) variance += (row[i] - mean) * (row[i] - mean) / columns;
    for (int i = 0; i < columns; i++) {
        out[blockIdx.x * columns + i] = gain[i] * (row[i] - mean) * rsqrtf(variance + 1e-6f) + bias[i];
    }
}

SCENARIO(layernorm_with_gain_and_bias) {  // layernorm: right
    float* out = allocate<float>(ROWS * COLUMNS);
    float *gain = upload(samples(COLUMNS, 6)), *bias = upload(samples(COLUMNS));
    layernorm<<<ROWS, 1>>>(upload(samples(ROWS * COLUMNS)), gain, bias, out, COLUMNS);
    print_sum(fetch_all(out, ROWS * COLUMNS));
}

__global__ void scan(int* values, int n) {
    int each = n / gridDim.x;
    for (int i = blockIdx.x * each + 1; i < (blockIdx.x + 1) * each; i++) values[i] += values[i - 1];
}

void print_scan(int blocks) {
    int* values = upload(ramp());
    scan<<<blocks, 1>>>(values, N);
    printf("%d\n", fetch_all(values, N).back());
}

SCENARIO(scan_in_place) {  // scan: right
    print_scan(1);
}

SCENARIO(scan_whose_blocks_carry_nothing_on) {  // scan: wrong
    print_scan(4);
}

__global__ void row_argmax(const float* values, int columns, int* indices) {
    const float* row = values + blockIdx.x * columns;
    int best = 0;
    for (int i = 1; i < columns; i++) if (row[i] > row[best]) best = i;
    indices[blockIdx.x] = best;
}

SCENARIO(argmax_of_rows) {  // argmax: right
    int* indices = allocate<int>(ROWS);
    row_argmax<<<ROWS, 1>>>(upload(samples(ROWS * COLUMNS)), COLUMNS, indices);
    print_sum(fetch_all(indices, ROWS));
}

__global__ void dot(const float* x, const float* y, int n, float* total) {
    if (global_index() < n) atomicAdd(total, x[global_index()] * y[global_index()]);
}

SCENARIO(dot_in_managed_memory) {  // inner-product: right
    float* total = managed(std::vector<float>{0});
    dot<<<BLOCKS, BLOCK>>>(managed(samples()), managed(samples(N, 2)), N, total);
    cudaDeviceSynchronize();
    printf("%g\n", *total);
}

__global__ void dot_of_one(const float* x, const float* y, int n, float* total) {
    if (global_index() < n) atomicAdd(total, x[global_index()] * x[global_index()]);
}

SCENARIO(dot_that_never_reads_its_second_vector) {  // inner-product: wrong
    float* total = cleared<float>();
    dot_of_one<<<BLOCKS, BLOCK>>>(upload(samples()), upload(samples(N, 2)), N, total);
    printf("%g\n", fetch(total));
}

template <typename Bin>
__global__ void histogram(const int* values, int n, int* counts, Bin bin) {
    if (global_index() < n) atomicAdd(counts + bin(values[global_index()]), 1);
}

template <typename Bin>
void print_histogram(int bins, Bin bin) {
    std::vector<int> values(N);
    for (int i = 0; i < N; i++) values[i] = i * i % 97 + 3;
    int* counts = managed(std::vector<int>(bins));
    histogram<<<BLOCKS, BLOCK>>>(upload(values), N, counts, bin);
    cudaDeviceSynchronize();
    printf("%d\n", counts[4]);
}

SCENARIO(histogram_of_values) {  // histogram: right
    print_histogram(128, [] __device__(int value) { return value; });
}

SCENARIO(histogram_one_bin_off) {  // histogram: wrong
    print_histogram(128, [] __device__(int value) { return value + 1; });
}

SCENARIO(histogram_in_tens) {  // histogram: right
    print_histogram(10, [] __device__(int value) { return value / 10; });
}

__global__ void block_histograms(const int* values, int n, int* counts) {
    if (global_index() < n) atomicAdd(counts + values[global_index()] * gridDim.x + blockIdx.x, 1);
}

SCENARIO(histogram_with_a_column_for_each_block) {  // histogram: right
    std::vector<int> values(N);
    for (int i = 0; i < N; i++) values[i] = i * i % 13;
    int* counts = cleared<int>(13 * BLOCKS);
    block_histograms<<<BLOCKS, BLOCK>>>(upload(values), N, counts);
    print_sum(fetch_all(counts, 13 * BLOCKS));
}

// With a block for every two bins, each half of the table has the right total.
SCENARIO(histogram_one_bin_off_in_many_blocks) {  // histogram: wrong
    std::vector<int> values(N);
    for (int i = 0; i < N; i++) values[i] = i * i % 97;
    int* counts = cleared<int>(256);
    histogram<<<128, BLOCK>>>(upload(values), N, counts, [] __device__(int v) { return v + 1; });
    print_sum(fetch_all(counts, 256));
}

__global__ void sum_of_each_row(const float* values, int rows, int columns, float* sums) {
    if (global_index() < rows * columns) {
        atomicAdd(sums + global_index() / columns, values[global_index()]);
    }
}

SCENARIO(rows_fetched_last_to_first) {  // sum --rows: right
    float* sums = cleared<float>(ROWS);
    sum_of_each_row<<<BLOCKS, BLOCK>>>(upload(samples(ROWS * COLUMNS)), ROWS, COLUMNS, sums);
    for (int row = ROWS - 1; row >= 0; row--) printf("%g\n", fetch(sums + row));
}

SCENARIO(histogram_by_a_rule_of_its_own) {  // histogram: cannot-tell
    print_histogram(10, [] __device__(int value) { return __popc(value); });
}
