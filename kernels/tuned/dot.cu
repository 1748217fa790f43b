// The dot product of two vectors, in one launch that leaves the host nothing to add up.

#include "fold.cuh"

TUNED_KERNEL dot(const float *__restrict__ a, const float *__restrict__ b, size_t n,
                 Mailbox<double> *mail, float *out)
{
    dot_arrays(a, b, n, mail, out);
}
