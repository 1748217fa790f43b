// The log-likelihood of a Gaussian mixture, in log space, in one pass over the points.

#include <float.h>

#include "fold.cuh"

// A thread works on this many components and points at once, in registers. Each coordinate
// that it loads serves every component, and each piece of the model serves every point.
constexpr int COMPONENTS = 8;
constexpr int POINTS = 2;

// The host rewrites a component's weighted log-density as
//     peak - sum(((x - mean) * scale)^2)
// and fills up the last group with components whose peak is minus infinity. A group is a
// row of peaks, and then a row of means and a row of scales for each dimension.
struct alignas(16) Row {
    float of[COMPONENTS];
};

// The log of a sum of exponentials, held as largest + log(sum) so that nothing underflows.
struct LogSum {
    float largest = -FLT_MAX, sum = 0;

    __device__ void add(const Row &terms)
    {
        float before = largest;
        for (float term : terms.of)
            largest = fmaxf(largest, term);
        sum *= __expf(before - largest);
        for (float term : terms.of)
            sum += __expf(term - largest);
    }

    __device__ float value() const { return largest + logf(sum); }
};

template <int WIDTH>
struct alignas(4 * WIDTH) Coordinates {
    float along[WIDTH];
};

// Adds a group of components to each point's density, loading WIDTH coordinates at a time.
template <int WIDTH>
__device__ void add_group(const Row *group, int dim, const float *(&points)[POINTS],
                          LogSum (&densities)[POINTS])
{
    Row terms[POINTS];
    for (Row &row : terms)
        row = group[0];

#pragma unroll 2
    for (int d = 0; d < dim; d += WIDTH) {
        Coordinates<WIDTH> x[POINTS];
        for (int p = 0; p < POINTS; p++)
            x[p] = *reinterpret_cast<const Coordinates<WIDTH> *>(points[p] + d);

        for (int w = 0; w < WIDTH; w++) {
            const Row mean = group[1 + 2 * (d + w)], scale = group[2 + 2 * (d + w)];
            for (int p = 0; p < POINTS; p++) {
                for (int c = 0; c < COMPONENTS; c++) {
                    float z = (x[p].along[w] - mean.of[c]) * scale.of[c];
                    terms[p].of[c] -= z * z;
                }
            }
        }
    }
    for (int p = 0; p < POINTS; p++)
        densities[p].add(terms[p]);
}

template <int WIDTH>
__device__ void likelihood(const float *points, size_t n, int dim, const Row *model, int rows,
                           Mailbox<double> *mail, double *out)
{
    double total = 0;
    const size_t tile = blockDim.x * POINTS;
    for (size_t i = blockIdx.x * tile + threadIdx.x; i < n; i += gridDim.x * tile) {
        // For a point past the end, a thread repeats its first and discards the result.
        auto exists = [&](int p) { return i + p * blockDim.x < n; };
        const float *own[POINTS];
        for (int p = 0; p < POINTS; p++)
            own[p] = points + (exists(p) ? i + p * blockDim.x : i) * dim;

        LogSum densities[POINTS];
        for (int row = 0; row < rows; row += 1 + 2 * dim)
            add_group<WIDTH>(model + row, dim, own, densities);
        for (int p = 0; p < POINTS; p++)
            if (exists(p))
                total += densities[p].value();
    }
    across_grid<Sum<double>>(total, mail, [&](double all) { *out = all; });
}

// Shared memory hands one row to a whole warp faster than the cache does.
__device__ const Row *share(const Row *model, int rows)
{
    extern __shared__ Row copy[];
    for (int row = threadIdx.x; row < rows; row += blockDim.x)
        copy[row] = model[row];
    __syncthreads();
    return copy;
}

// A dimension that is a multiple of four puts every point on a 16-byte boundary.
TUNED_KERNEL likelihood_by_fours(const float *__restrict__ points, size_t n, int dim,
                                 const Row *model, int rows, Mailbox<double> *mail, double *out)
{
    likelihood<4>(points, n, dim, share(model, rows), rows, mail, out);
}

TUNED_KERNEL likelihood_by_ones(const float *__restrict__ points, size_t n, int dim,
                                const Row *model, int rows, Mailbox<double> *mail, double *out)
{
    likelihood<1>(points, n, dim, share(model, rows), rows, mail, out);
}

// For a model that does not fit in shared memory.
TUNED_KERNEL likelihood_large(const float *__restrict__ points, size_t n, int dim,
                              const Row *model, int rows, Mailbox<double> *mail, double *out)
{
    likelihood<1>(points, n, dim, model, rows, mail, out);
}
