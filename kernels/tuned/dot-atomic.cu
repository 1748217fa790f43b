// The tuned dot product has no atomic. Adding floats in whatever order the blocks finish
// would be a little quicker, but the last bits would change from run to run.

#include "fold.cuh"

TUNED_KERNEL dot(const float *__restrict__ a, const float *__restrict__ b, size_t n,
                 Mailbox<double> *mail, float *out)
{
    dot_arrays(a, b, n, mail, out);
}
