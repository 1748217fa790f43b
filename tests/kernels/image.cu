// lab check --op sum
// Two- and three-dimensional launches.

#define TILE 16

__global__ void image_sum(const float* pixels, float* partials, int width, int height) {
    __shared__ float tile[TILE * TILE];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    int t = threadIdx.y * TILE + threadIdx.x;
    tile[t] = x < width && y < height ? pixels[y * width + x] : 0.0f;
    __syncthreads();
    for (int gap = TILE * TILE / 2; gap > 0; gap /= 2) {
        if (t < gap) tile[t] += tile[t + gap];
        __syncthreads();
    }
    if (t == 0) partials[blockIdx.y * gridDim.x + blockIdx.x] = tile[0];
}

__global__ void volume_sum(const int* voxels, int* total, int nx, int ny, int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < nx && y < ny && z < nz) atomicAdd(total, voxels[(z * ny + y) * nx + x]);
}

__global__ void row_sums(const float* matrix, float* sums, int rows, int cols) {
    __shared__ float cell[128];
    float mine = 0.0f;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) mine += matrix[blockIdx.x * cols + col];
    cell[threadIdx.x] = mine;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (threadIdx.x < gap) cell[threadIdx.x] += cell[threadIdx.x + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = cell[0];
}

__global__ void a_warp_a_row(const int* in, int* out, int n) {
    __shared__ int perWarp[8];
    int i = (blockIdx.x * blockDim.y + threadIdx.y) * 32 + threadIdx.x;
    int mine = i < n ? in[i] : 0;
    for (int gap = 16; gap > 0; gap /= 2) mine += __shfl_down_sync(0xffffffff, mine, gap);
    if (threadIdx.x == 0) perWarp[threadIdx.y] = mine;
    __syncthreads();
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        for (int row = 1; row < blockDim.y; ++row) mine += perWarp[row];
        out[blockIdx.x] = mine;
    }
}
