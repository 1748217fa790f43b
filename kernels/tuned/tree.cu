// The six reductions of doubles, each in one launch.

#include <math.h>

#include "fold.cuh"

// A NaN on either side wins, so it survives wherever it stands. fmin and fmax would drop it.
struct Min : Pairwise<double, Min> {
    __device__ static double identity() { return INFINITY; }
    __device__ static double combine(double a, double b) { return a < b || a != a ? a : b; }
};

struct Max : Pairwise<double, Max> {
    __device__ static double identity() { return -INFINITY; }
    __device__ static double combine(double a, double b) { return a > b || a != a ? a : b; }
};

template <class Fold>
struct OfMagnitudes : Fold {
    __device__ static double term(double element) { return fabs(element); }
};

TUNED_KERNEL tree_sum(const double *__restrict__ in, size_t n, Mailbox<double> *mail,
                      double *out)
{
    fold_array<Sum<double>>(in, n, mail, out);
}

TUNED_KERNEL tree_min(const double *__restrict__ in, size_t n, Mailbox<double> *mail,
                      double *out)
{
    fold_array<Min>(in, n, mail, out);
}

TUNED_KERNEL tree_max(const double *__restrict__ in, size_t n, Mailbox<double> *mail,
                      double *out)
{
    fold_array<Max>(in, n, mail, out);
}

TUNED_KERNEL tree_min_abs(const double *__restrict__ in, size_t n, Mailbox<double> *mail,
                          double *out)
{
    fold_array<OfMagnitudes<Min>>(in, n, mail, out);
}

TUNED_KERNEL tree_max_abs(const double *__restrict__ in, size_t n, Mailbox<double> *mail,
                          double *out)
{
    fold_array<OfMagnitudes<Max>>(in, n, mail, out);
}

TUNED_KERNEL tree_inner_product(const double *__restrict__ a, const double *__restrict__ b,
                                size_t n, Mailbox<double> *mail, double *out)
{
    dot_arrays(a, b, n, mail, out);
}
