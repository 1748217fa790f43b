// Comes before each of the program's files. CUB passes every status through `CubDebug`, and lets it be replaced.
#ifdef __CUDACC__
extern "C" void labNoteCubStatus(int status);

__host__ __device__ inline cudaError_t labCubStatus(cudaError_t status) {
#ifndef __CUDA_ARCH__
    if (status != cudaSuccess) labNoteCubStatus(status);
#endif
    return status;
}

#define CubDebug(status) labCubStatus(CUB_NS_QUALIFIER::Debug((cudaError_t)(status), __FILE__, __LINE__))
#endif
