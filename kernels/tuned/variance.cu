// Population variance in one pass. Squares are always taken about a pivot that lies among
// the data, so an offset of 1e9 is gone before anything is squared.

#include "fold.cuh"

struct Moments {
    double count, mean;
    double squares; // the sum of (x - mean)^2
};

// From the sums of (x - pivot) and of (x - pivot)^2. The subtraction is the one that ruins
// the textbook formula, whose pivot is 0. If the pivot is the mean of one k-th of the data
// it cancels at most log2(k) bits, and k is never more than 32 here.
__device__ Moments recentre(double pivot, double count, double sum, double squares)
{
    double shift = sum * (1 / fmax(count, 1.0));
    return {count, pivot + shift, squares - sum * shift};
}

struct Pool {
    __device__ static Moments identity() { return {0, 0, 0}; }

    // Merging in pairs would take five divisions in a row. About a common pivot, three
    // plain sums run side by side and one division follows. Lane 0 has the largest share.
    __device__ static Moments across_warp(Moments own)
    {
        double pivot = __shfl_sync(ALL_LANES, own.mean, 0);
        double offset = own.mean - pivot;
        double count = Sum<double>::across_warp(own.count);
        double sum = Sum<double>::across_warp(own.count * offset);
        double squares = Sum<double>::across_warp(own.squares + own.count * offset * offset);
        return recentre(pivot, count, sum, squares);
    }
};

TUNED_KERNEL variance(const double *__restrict__ in, size_t n, Mailbox<Moments> *mail,
                      double *out)
{
    Moments seen = Pool::identity();
    auto add = [&](auto batch) {
        double pivot = seen.count > 0 ? seen.mean : batch.values[0];
        double sum = 0, squares = seen.squares;
        for (double x : batch.values) {
            sum += x - pivot;
            squares += (x - pivot) * (x - pivot);
        }
        seen = recentre(pivot, seen.count + batch.size, sum, squares);
    };
    for_each_batch(n, add, in);
    across_grid<Pool>(seen, mail, [&](Moments all) { *out = all.squares / all.count; });
}
