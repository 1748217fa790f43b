// A histogram that does not wait to learn its own size. The first launch bets that every
// value is small, and reports the largest if it was not. Only then does a second follow.
// Values are read as unsigned, so a negative one is merely very large.

#include "fold.cuh"

constexpr int SMALL_BINS = 512;

// A tally has a bin's count in its low bits, and above them how many blocks have added theirs.
constexpr Word ONE_BLOCK = 1ull << 48;

// Atomics on neighbouring cache lines queue up together, so the lines lie a kilobyte apart.
constexpr int LINE = 16;
struct Tallies {
    Word line[LINE];
    Word gap[128 - LINE];
};

// The host zeroes `tallies` once, and every launch leaves them zeroed. `largest_miss` starts
// at zero too, and stays there unless the bet is lost, in which case `out` means nothing.
TUNED_KERNEL bincount_small(const Word *__restrict__ in, size_t n, Tallies *tallies,
                            Word *out, Word *largest_miss)
{
    __shared__ unsigned counts[SMALL_BINS];
    for (unsigned bin = threadIdx.x; bin < SMALL_BINS; bin += blockDim.x)
        counts[bin] = 0;
    __syncthreads();

    Word largest = 0;
    auto count = [&](auto batch) {
        for (Word value : batch.values)
            largest = max(largest, value);
        if (largest < SMALL_BINS)
            for (Word value : batch.values)
                atomicAdd(&counts[value], 1);
    };
    for_each_batch(n, count, in);

    if (__any_sync(ALL_LANES, largest >= SMALL_BINS)) {
        largest = butterfly(largest, [](Word a, Word b) { return max(a, b); });
        if (threadIdx.x % WARP == 0)
            atomicMax(largest_miss, largest);
    }
    __syncthreads();

    // Whichever block adds to a bin last is told so by the atomic that tells it the total.
    const Word all_blocks = gridDim.x * ONE_BLOCK;
    for (unsigned bin = threadIdx.x; bin < SMALL_BINS; bin += blockDim.x) {
        Word *tally = &tallies[bin / LINE].line[bin % LINE];
        Word own = ONE_BLOCK + counts[bin];
        Word total = atomicAdd(tally, own) + own;
        if (total >= all_blocks) {
            out[bin] = total - all_blocks;
            atomicExch(tally, 0);
        }
    }
}

// `out` is zeroed, and has a bin for every value. The first few thousand bins fit in
// shared memory, and the rest are counted where they lie.
TUNED_KERNEL bincount_large(const Word *__restrict__ in, size_t n, unsigned shared_bins,
                            Word *out)
{
    extern __shared__ unsigned low_counts[];
    for (unsigned bin = threadIdx.x; bin < shared_bins; bin += blockDim.x)
        low_counts[bin] = 0;
    __syncthreads();

    auto count = [&](auto batch) {
        for (Word value : batch.values) {
            if (value < shared_bins)
                atomicAdd(&low_counts[value], 1);
            else
                atomicAdd(&out[value], 1);
        }
    };
    for_each_batch(n, count, in);
    __syncthreads();

    for (unsigned bin = threadIdx.x; bin < shared_bins; bin += blockDim.x)
        if (low_counts[bin] > 0)
            atomicAdd(&out[bin], low_counts[bin]);
}
