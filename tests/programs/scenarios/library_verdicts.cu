// The same as `verdicts.cu`, for the results of Thrust and CUB.
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>

#include <cub/device/device_reduce.cuh>

#include "reductions.cuh"

SCENARIO(vector_summed) {  // sum: right
    thrust::device_vector<float> values = samples(100000);
    printf("%g\n", thrust::reduce(values.begin(), values.end()));
}

SCENARIO(vector_summed_from_an_integer) {  // sum: wrong
    thrust::device_vector<float> values = samples(N, 5);
    printf("%d\n", thrust::reduce(values.begin(), values.end(), 0));
}

SCENARIO(sequence_summed) {  // sum: right
    thrust::device_vector<int> values(N);
    thrust::sequence(values.begin(), values.end());
    printf("%d\n", thrust::reduce(values.begin(), values.end()));
}

SCENARIO(greatest_element) {  // max: right
    thrust::device_vector<float> values = samples();
    printf("%g\n", float(*thrust::max_element(values.begin(), values.end())));
}

SCENARIO(vectors_multiplied) {  // inner-product: right
    thrust::device_vector<float> x = samples(), y = samples(N, 2);
    printf("%g\n", thrust::inner_product(x.begin(), x.end(), y.begin(), 0.0f));
}

SCENARIO(vector_scanned_in_place) {  // exclusive-scan: right
    thrust::device_vector<int> values = ramp(10000);
    thrust::exclusive_scan(values.begin(), values.end(), values.begin());
    thrust::host_vector<int> sums = values;
    printf("%d\n", sums.back());
}

SCENARIO(vector_given_to_a_kernel) {  // sum: right
    thrust::device_vector<float> values = samples(), total(1);
    sum<<<BLOCKS, BLOCK>>>(values.data().get(), N, total.data().get());
    printf("%g\n", float(total[0]));
}

void print_maximum(size_t spare_bytes) {
    float *values = upload(samples(100000)), *greatest = cleared<float>();
    size_t bytes = 0;
    cub::DeviceReduce::Max(nullptr, bytes, values, greatest, 100000);
    bytes += spare_bytes;
    cub::DeviceReduce::Max(allocate<char>(bytes), bytes, values, greatest, 100000);
    printf("%g\n", fetch(greatest));
}

SCENARIO(maximum_by_cub) {  // max: right
    print_maximum(0);
}

SCENARIO(maximum_with_too_little_storage) {  // max: api-error
    print_maximum(-300);
}
