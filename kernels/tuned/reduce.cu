// The minimum, maximum or sum of 64-bit integers, in one launch.

#include <limits.h>

#include "fold.cuh"

struct Min : Pairwise<long long, Min> {
    __device__ static long long identity() { return LLONG_MAX; }
    __device__ static long long combine(long long a, long long b) { return min(a, b); }
};

struct Max : Pairwise<long long, Max> {
    __device__ static long long identity() { return LLONG_MIN; }
    __device__ static long long combine(long long a, long long b) { return max(a, b); }
};

TUNED_KERNEL reduce_min(const long long *__restrict__ in, size_t n,
                        Mailbox<long long> *mail, long long *out)
{
    fold_array<Min>(in, n, mail, out);
}

TUNED_KERNEL reduce_max(const long long *__restrict__ in, size_t n,
                        Mailbox<long long> *mail, long long *out)
{
    fold_array<Max>(in, n, mail, out);
}

TUNED_KERNEL reduce_sum(const long long *__restrict__ in, size_t n,
                        Mailbox<long long> *mail, long long *out)
{
    fold_array<Sum<long long>>(in, n, mail, out);
}
