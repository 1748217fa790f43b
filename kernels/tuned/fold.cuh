// From one value a thread to one value a grid, in a single launch and in a fixed order.
//
// A fold is a type with an `identity()`, and an `across_warp(value)` that gives every lane
// the fold of all 32.
#pragma once

#include "mailbox.cuh"
#include "stream.cuh"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// Lanes swap registers with the lane 16, 8, 4, 2 and 1 away: no shared memory, no barrier.
template <class T, class Combine>
__device__ T butterfly(T value, Combine combine)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

// Thread 0 gets the answer. `slots` is shared memory for one value a warp.
template <class Fold, class Value>
__device__ Value across_block(Value value, Value *slots)
{
    unsigned t = threadIdx.x;
    value = Fold::across_warp(value);
    if (t % WARP == 0)
        slots[t / WARP] = value;
    __syncthreads();
    if (t < WARP)
        value = Fold::across_warp(t < blockDim.x / WARP ? slots[t] : Fold::identity());
    return value;
}

// Every block posts its value, and the last in the grid collects them, one to a thread:
// a grid has no more blocks than a block has threads. One thread then calls `finish`.
// Only that block ever waits, so the others always get their turn on the card.
template <class Fold, class Value, class Finish>
__device__ void across_grid(Value value, Mailbox<Value> *mail, Finish finish)
{
    __shared__ Value own[MAX_BLOCK / WARP], collected[MAX_BLOCK / WARP];

    unsigned t = threadIdx.x;
    value = across_block<Fold>(value, own);
    if (t == 0)
        mail[blockIdx.x].post(value);
    if (blockIdx.x != gridDim.x - 1)
        return;

    value = t < gridDim.x ? mail[t].collect() : Fold::identity();
    // Lanes stop waiting one by one, and a shuffle is far slower until they are together.
    __syncwarp();
    value = gridDim.x <= WARP ? Fold::across_warp(value) : across_block<Fold>(value, collected);
    if (t == 0)
        finish(value);
}

// A fold that takes elements as they are, and is given by how it combines two of them.
template <class T, class Self>
struct Pairwise {
    __device__ static T term(T element) { return element; }
    __device__ static T across_warp(T value) { return butterfly(value, Self::combine); }
};

template <class T>
struct Sum : Pairwise<T, Sum<T>> {
    __device__ static T identity() { return 0; }
    __device__ static T combine(T a, T b) { return a + b; }
};

// This thread's share of an array, under a pairwise fold.
template <class Fold, class T>
__device__ T fold_share(const T *in, size_t n)
{
    T total = Fold::identity();
    auto add = [&](auto batch) {
        // Folding the batch by itself first keeps the chain of roundings short.
        T part = Fold::term(batch.values[0]);
        for (int i = 1; i < batch.size; i++)
            part = Fold::combine(part, Fold::term(batch.values[i]));
        total = Fold::combine(total, part);
    };
    for_each_batch(n, add, in);
    return total;
}

template <class Fold, class T>
__device__ void fold_array(const T *in, size_t n, Mailbox<T> *mail, T *out)
{
    across_grid<Fold>(fold_share<Fold>(in, n), mail, [&](T all) { *out = all; });
}

// A thread may see thousands of batches. Each is summed in the inputs' own precision, and
// their total in double.
template <class T>
__device__ void dot_arrays(const T *a, const T *b, size_t n, Mailbox<double> *mail, T *out)
{
    double total = 0;
    auto add = [&](auto x, auto y) {
        T part = 0;
        for (int i = 0; i < x.size; i++)
            part += x.values[i] * y.values[i];
        total += part;
    };
    for_each_batch(n, add, a, b);
    across_grid<Sum<double>>(total, mail, [&](double all) { *out = all; });
}
