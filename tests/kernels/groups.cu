// lab check --op sum
// Cooperative groups: tiles, cg::reduce and a group of whichever lanes are active.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__global__ void tile_shuffles(const float* in, float* out, int n) {
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    float mine = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += in[i];
    for (int gap = tile.size() / 2; gap > 0; gap /= 2) mine += tile.shfl_down(mine, gap);
    if (tile.thread_rank() == 0) atomicAdd(out, mine);
}

__global__ void library_reduce(const int* in, int* out, int n) {
    cg::grid_group grid = cg::this_grid();
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int mine = 0;
    for (int i = grid.thread_rank(); i < n; i += grid.size()) mine += in[i];
    mine = cg::reduce(warp, mine, cg::plus<int>());
    if (warp.thread_rank() == 0) atomicAdd(out, mine);
}

__device__ int group_sum(cg::thread_group group, int* cell, int mine) {
    int rank = group.thread_rank();
    for (int gap = group.size() / 2; gap > 0; gap /= 2) {
        cell[rank] = mine;
        group.sync();
        if (rank < gap) mine += cell[rank + gap];
        group.sync();
    }
    return mine;
}

__global__ void any_group(int* sum, const int* in, int n) {
    extern __shared__ int cell[];
    cg::thread_block block = cg::this_thread_block();
    int i = block.group_index().x * block.size() + block.thread_rank();
    int mine = group_sum(block, cell, i < n ? in[i] : 0);
    if (block.thread_rank() == 0) atomicAdd(sum, mine);
}

__global__ void active_lanes(const int* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        cg::coalesced_group active = cg::coalesced_threads();
        int mine = cg::reduce(active, in[i], cg::plus<int>());
        if (active.thread_rank() == 0) atomicAdd(out, mine);
    }
}
