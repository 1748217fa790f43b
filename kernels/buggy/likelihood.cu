// The log-likelihood of points under a mixture of Gaussians with diagonal
// covariance. Each thread takes one point, each block adds up its points, and the
// host adds up the blocks.

#define MAX_THREADS 256

constexpr float TWO_PI = 6.2831853f;

// The density of one component at the point x.
__device__ float density(const float *x, const float *mean, const float *variance,
                         unsigned dim)
{
    float distance = 0;
    float determinant = 1;
    for (unsigned d = 0; d < dim; d++) {
        float offset = x[d] - mean[d];
        distance += offset * offset / variance[d];
        determinant *= variance[d];
    }
    float normaliser = rsqrtf(powf(TWO_PI, dim) * determinant);
    return normaliser * expf(-0.5f * distance);
}

// points has a row of dim values for each point; means and diagCovs have one for
// each component.
__global__ void likelihoodKernel(float *points, float *means, float *diagCovs,
                                 float *weights, unsigned dim, unsigned numPoints,
                                 unsigned numMixtures, float *out)
{
    __shared__ float slots[MAX_THREADS];

    unsigned t = threadIdx.x;
    unsigned i = blockIdx.x * blockDim.x + t;

    slots[t] = 0;
    __syncthreads();

    if (i < numPoints) {
        const float *x = points + i * dim;
        float total = 0;
        for (unsigned k = 0; k < numMixtures; k++) {
            const float *mean = means + k * dim, *variance = diagCovs + k * dim;
            total += weights[k] * density(x, mean, variance, dim);
        }
        slots[t] = logf(total);
    } else {
        slots[t] = 0;
    }
    __syncthreads();

    // Fold the upper half of the slots onto the lower, until one is left.
    for (unsigned gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap)
            slots[t] += slots[t + gap];
        __syncthreads();
    }

    if (t == 0)
        out[blockIdx.x] = slots[0];
}
