// lab check --op sum
// A tile of several warps, which cooperative groups joins through shared memory and atomics.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

constexpr int BLOCK = 256;

__global__ void in_tiles_of_128(const int* in, int* total, int n) {
    __shared__ cg::block_tile_memory<BLOCK> scratch;
    auto tile = cg::tiled_partition<128>(cg::this_thread_block(scratch));
    int mine = 0;
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) mine += in[i];
    int sum = cg::reduce(tile, mine, cg::plus<int>());
    if (tile.thread_rank() == 0) atomicAdd(total, sum);
}
