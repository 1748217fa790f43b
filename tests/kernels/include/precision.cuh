#pragma once

#ifdef USE_DOUBLE
typedef double real;
#else
typedef float real;
#endif

__device__ inline real warp_total(real mine) {
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    return mine;
}
