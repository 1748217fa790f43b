// The CUDA runtime's functions. Each passes its arguments to `lab`, which also fills in the results
// that they point to. Only structs are taken apart here, since their layout is the toolkit's own.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "accesses.h"
#include "host_functions.h"

namespace {

using lab::Word;

template <typename T>
Word word(T value) {
    if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<Word>(value);
    } else {
        return static_cast<Word>(value);
    }
}

// For a call that neither issues work nor waits for it.
template <typename... Arguments>
cudaError_t ask(const char* name, Arguments... arguments) {
    lab::settle_loads();
    return static_cast<cudaError_t>(lab::request(name, {word(arguments)...}));
}

template <typename... Arguments>
cudaError_t call(const char* name, Arguments... arguments) {
    const std::string_view function = name;
    const auto has = [&](const char* word) { return function.find(word) != std::string_view::npos; };
    // A host function may hold its stream up until the program has issued more work.
    const bool only_issues = has("launch") || has("Launch") || has("Async") || has("Create");
    only_issues ? lab::hurry_host_functions() : lab::finish_host_functions();
    return ask(name, arguments...);
}

// It counts as a wait once it succeeds.
cudaError_t query(const char* name, const void* handle) {
    const cudaError_t status = ask(name, handle);
    if (status == cudaSuccess) lab::finish_host_functions();
    return status;
}

cudaError_t launch(const char* name, const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                   cudaStream_t stream) {
    return call(name, kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, arguments, shared, stream);
}

const char* text_of(const char* name, cudaError_t status) {
    char text[128] = {};
    ask(name, status, +text, sizeof text - 1);
    static std::mutex lock;
    static auto* const texts = new std::map<std::string, bool>;
    const std::lock_guard<std::mutex> held(lock);
    return texts->try_emplace(text).first->first.c_str();
}

struct Configuration {
    dim3 grid;
    dim3 block;
    size_t shared;
    cudaStream_t stream;
};

// A launch's arguments are evaluated after its `<<<…>>>`, and may launch kernels themselves.
thread_local Configuration configurations[16];
thread_local unsigned configured = 0;
thread_local bool is_popped = false;

char* corner(const cudaPitchedPtr& array, cudaPos position) {
    return static_cast<char*>(array.ptr) + (position.z * array.ysize + position.y) * array.pitch + position.x;
}

// Only an asynchronous copy has a stream.
template <typename... Stream>
cudaError_t copy_3d(const char* name, const cudaMemcpy3DParms& copy, Stream... stream) {
    cudaError_t status = cudaSuccess;
    for (size_t z = 0; z < copy.extent.depth && status == cudaSuccess; z++) {
        status = call(name, corner(copy.dstPtr, {copy.dstPos.x, copy.dstPos.y, copy.dstPos.z + z}), copy.dstPtr.pitch,
                      corner(copy.srcPtr, {copy.srcPos.x, copy.srcPos.y, copy.srcPos.z + z}), copy.srcPtr.pitch,
                      copy.extent.width, copy.extent.height, copy.kind, stream...);
    }
    return status;
}

}  // namespace

// `FORWARD(cudaFree, (void* p), p)` defines a function that only passes its arguments on.
#define FORWARD(name, parameters, ...) \
    cudaError_t name parameters { return call(#name, ##__VA_ARGS__); }

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that nvcc's code calls
extern "C" {

// What nvcc's generated code calls.

void** __cudaRegisterFatBinary(void* wrapper) {
    struct Wrapper {
        int magic;
        int version;
        const void* fat_binary;
    };
    call("registerModule", wrapper, static_cast<Wrapper*>(wrapper)->fat_binary, CUDART_VERSION);
    return static_cast<void**>(wrapper);
}
void __cudaRegisterFatBinaryEnd(void** /*module*/) {}
void __cudaUnregisterFatBinary(void** /*module*/) {}
char __cudaInitModule(void** /*module*/) { return 1; }

void __cudaRegisterFunction(void** module, const char* function, char* /*device*/, const char* symbol, ...) {
    call("registerKernel", module, function, symbol, std::strlen(symbol));
}
void __cudaRegisterVar(void** module, char* variable, char* /*device*/, const char* symbol, ...) {
    call("registerVariable", module, variable, symbol, std::strlen(symbol));
}
void __cudaRegisterManagedVar(void** module, void** pointer, char* /*device*/, const char* symbol, ...) {
    call("registerManagedVariable", module, pointer, symbol, std::strlen(symbol));
}

// Only here is the launch's own line the nearest on the stack.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    configurations[configured++ % 16] = {grid, block, shared, stream};
    return call("pushLaunch");
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream) {
    const Configuration& latest = configurations[--configured % 16];
    is_popped = true;
    *grid = latest.grid;
    *block = latest.block;
    *shared = latest.shared;
    *static_cast<cudaStream_t*>(stream) = latest.stream;
    return cudaSuccess;
}
cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
    *kernel = function;
    return cudaSuccess;
}
cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

// What stands in for each function that is missing here.
cudaError_t labUnsupported(const char* name) { return call("unsupported", name, std::strlen(name)); }

// Launches

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
    // Before CUDA 13, `<<<…>>>` ends here too.
    const char* name = std::exchange(is_popped, false) ? "launch" : "cudaLaunchKernel";
    return launch(name, kernel, grid, block, arguments, shared, stream);
}
cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                                        cudaStream_t stream) {
    return launch("cudaLaunchCooperativeKernel", kernel, grid, block, arguments, shared, stream);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
    const char* name = "cudaLaunchKernel";
    for (unsigned index = 0; index < config->numAttrs; index++) {
        const cudaLaunchAttribute& attribute = config->attrs[index];
        if (attribute.id == cudaLaunchAttributeClusterDimension) return labUnsupported("thread block clusters");
        if (attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative != 0) {
            name = "cudaLaunchCooperativeKernel";
        }
    }
    return launch(name, kernel, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                  config->stream);
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
    int facts[6] = {};
    const cudaError_t status = call("cudaFuncGetAttributes", +facts, kernel);
    if (status != cudaSuccess) return status;
    *attributes = {};
    attributes->sharedSizeBytes = facts[0];
    attributes->localSizeBytes = facts[1];
    attributes->maxThreadsPerBlock = facts[2];
    attributes->maxDynamicSharedSizeBytes = facts[3];
    attributes->numRegs = facts[4];
    attributes->ptxVersion = attributes->binaryVersion = facts[5];
    attributes->preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return status;
}
FORWARD(cudaFuncSetAttribute, (const void* kernel, cudaFuncAttribute which, int value), kernel, which, value)
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads, size_t shared) {
    return call("cudaOccupancyMaxActiveBlocksPerMultiprocessor", blocks, kernel, threads, shared);
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   size_t shared, unsigned /*flags*/) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}

// Memory

FORWARD(cudaMalloc, (void** p, size_t bytes), p, bytes)
FORWARD(cudaMallocAsync, (void** p, size_t bytes, cudaStream_t stream), p, bytes, stream)
FORWARD(cudaMallocPitch, (void** p, size_t* pitch, size_t width, size_t height), p, pitch, width, height)
FORWARD(cudaMallocManaged, (void** p, size_t bytes, unsigned flags), p, bytes, flags)
FORWARD(cudaMallocHost, (void** p, size_t bytes), p, bytes)
FORWARD(cudaHostAlloc, (void** p, size_t bytes, unsigned flags), p, bytes, flags)
FORWARD(cudaHostRegister, (void* p, size_t bytes, unsigned flags), p, bytes, flags)
FORWARD(cudaHostUnregister, (void* p), p)
FORWARD(cudaHostGetDevicePointer, (void** device, void* host, unsigned flags), device, host, flags)
FORWARD(cudaFree, (void* p), p)
FORWARD(cudaFreeAsync, (void* p, cudaStream_t stream), p, stream)
FORWARD(cudaFreeHost, (void* p), p)
FORWARD(cudaMemGetInfo, (size_t * available, size_t* total), available, total)
FORWARD(cudaGetSymbolAddress, (void** p, const void* symbol), p, symbol)
FORWARD(cudaGetSymbolSize, (size_t * bytes, const void* symbol), bytes, symbol)
cudaError_t cudaMalloc3D(cudaPitchedPtr* array, cudaExtent extent) {
    *array = {nullptr, 0, extent.width, extent.height};
    return call("cudaMalloc3D", &array->ptr, &array->pitch, extent.width, extent.height * extent.depth);
}
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* p) {
    *attributes = {};
    return call("cudaPointerGetAttributes", p, &attributes->type, &attributes->device, &attributes->devicePointer,
                &attributes->hostPointer);
}
#if CUDART_VERSION >= 13000
FORWARD(cudaMemPrefetchAsync, (const void* p, size_t bytes, cudaMemLocation, unsigned, cudaStream_t), p, bytes)
FORWARD(cudaMemAdvise, (const void* p, size_t bytes, cudaMemoryAdvise, cudaMemLocation), p, bytes)
#else
FORWARD(cudaMemPrefetchAsync, (const void* p, size_t bytes, int, cudaStream_t), p, bytes)
FORWARD(cudaMemAdvise, (const void* p, size_t bytes, cudaMemoryAdvise, int), p, bytes)
FORWARD(cudaThreadSynchronize, ())
FORWARD(cudaThreadExit, ())
#endif

// Copies

FORWARD(cudaMemcpy, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind), to, from, bytes, kind)
FORWARD(cudaMemcpyAsync, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream), to,
        from, bytes, kind, stream)
FORWARD(cudaMemcpy2D,
        (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
         cudaMemcpyKind kind),
        to, to_pitch, from, from_pitch, width, height, kind)
FORWARD(cudaMemcpy2DAsync,
        (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
         cudaMemcpyKind kind, cudaStream_t stream),
        to, to_pitch, from, from_pitch, width, height, kind, stream)
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) { return copy_3d("cudaMemcpy3D", *copy); }
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
    return copy_3d("cudaMemcpy3DAsync", *copy, stream);
}
FORWARD(cudaMemcpyToSymbol, (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind),
        symbol, from, bytes, offset, kind)
FORWARD(cudaMemcpyToSymbolAsync,
        (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t stream),
        symbol, from, bytes, offset, kind, stream)
FORWARD(cudaMemcpyFromSymbol, (void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind), to,
        symbol, bytes, offset, kind)
FORWARD(cudaMemcpyFromSymbolAsync,
        (void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t stream), to,
        symbol, bytes, offset, kind, stream)
FORWARD(cudaMemset, (void* p, int value, size_t bytes), p, value, bytes)
FORWARD(cudaMemsetAsync, (void* p, int value, size_t bytes, cudaStream_t stream), p, value, bytes, stream)
FORWARD(cudaMemset2D, (void* p, size_t pitch, int value, size_t width, size_t height), p, pitch, value, width, height)
FORWARD(cudaMemset2DAsync, (void* p, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream), p,
        pitch, value, width, height, stream)
cudaError_t cudaMemset3D(cudaPitchedPtr array, int value, cudaExtent extent) {
    cudaError_t status = cudaSuccess;
    for (size_t z = 0; z < extent.depth && status == cudaSuccess; z++) {
        status = call("cudaMemset3D", corner(array, {0, 0, z}), array.pitch, value, extent.width, extent.height);
    }
    return status;
}

// Streams and events

FORWARD(cudaDeviceSynchronize, ())
FORWARD(cudaStreamCreate, (cudaStream_t * stream), stream)
FORWARD(cudaStreamCreateWithFlags, (cudaStream_t * stream, unsigned flags), stream, flags)
FORWARD(cudaStreamCreateWithPriority, (cudaStream_t * stream, unsigned flags, int), stream, flags)
FORWARD(cudaStreamDestroy, (cudaStream_t stream), stream)
FORWARD(cudaStreamSynchronize, (cudaStream_t stream), stream)
cudaError_t cudaStreamQuery(cudaStream_t stream) { return query("cudaStreamQuery", stream); }
FORWARD(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned), stream, event)
FORWARD(cudaStreamGetFlags, (cudaStream_t stream, unsigned* flags), stream, flags)
FORWARD(cudaDeviceGetStreamPriorityRange, (int* least, int* greatest), least, greatest)
FORWARD(cudaEventCreate, (cudaEvent_t * event), event)
FORWARD(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned flags), event, flags)
FORWARD(cudaEventDestroy, (cudaEvent_t event), event)
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return ask("cudaEventRecord", event, stream); }
FORWARD(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned), event, stream)
FORWARD(cudaEventSynchronize, (cudaEvent_t event), event)
cudaError_t cudaEventQuery(cudaEvent_t event) { return query("cudaEventQuery", event); }
FORWARD(cudaEventElapsedTime, (float* ms, cudaEvent_t start, cudaEvent_t stop), ms, start, stop)
cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
    *status = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    const auto bound = [=] { function(data); };
    return static_cast<cudaError_t>(lab::add_host_function("cudaLaunchHostFunc", word(stream), bound));
}
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned /*flags*/) {
    const auto function = [=] { callback(stream, cudaSuccess, data); };
    return static_cast<cudaError_t>(lab::add_host_function("cudaStreamAddCallback", word(stream), function));
}

// Errors

cudaError_t cudaGetLastError() { return ask("cudaGetLastError"); }
cudaError_t cudaPeekAtLastError() { return ask("cudaPeekAtLastError"); }
const char* cudaGetErrorName(cudaError_t status) { return text_of("cudaGetErrorName", status); }
const char* cudaGetErrorString(cudaError_t status) { return text_of("cudaGetErrorString", status); }

// The device

FORWARD(cudaGetDeviceCount, (int* count), count)
FORWARD(cudaGetDevice, (int* device), device)
FORWARD(cudaSetDevice, (int device), device)
FORWARD(cudaDeviceReset, ())
FORWARD(cudaDeviceGetAttribute, (int* value, cudaDeviceAttr which, int device), value, which, device)
FORWARD(cudaDeviceCanAccessPeer, (int* can, int device, int peer), can, device, peer)
FORWARD(cudaDeviceGetLimit, (size_t * value, cudaLimit which), value, which)
FORWARD(cudaDeviceSetLimit, (cudaLimit which, size_t value), which, value)
FORWARD(cudaDriverGetVersion, (int* version), version)
FORWARD(cudaRuntimeGetVersion, (int* version), version)
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    int attributes[160] = {};
    cudaDeviceProp p{};
    const cudaError_t status = call("cudaGetDeviceProperties", +attributes, device, +p.name, &p.totalGlobalMem);
    if (status != cudaSuccess) return status;
#define PROPERTY(field, attribute) p.field = attributes[cudaDevAttr##attribute];
#include "properties.inc"
    *properties = p;
    return status;
}

// Advice on speed, which changes nothing that the simulator computes.

#define HINT(name, parameters) \
    cudaError_t name parameters { return cudaSuccess; }
HINT(cudaSetDeviceFlags, (unsigned))
HINT(cudaDeviceSetCacheConfig, (cudaFuncCache))
HINT(cudaDeviceSetSharedMemConfig, (cudaSharedMemConfig))
HINT(cudaFuncSetCacheConfig, (const void*, cudaFuncCache))
HINT(cudaFuncSetSharedMemConfig, (const void*, cudaSharedMemConfig))
HINT(cudaStreamAttachMemAsync, (cudaStream_t, void*, size_t, unsigned))
HINT(cudaStreamSetAttribute, (cudaStream_t, cudaStreamAttrID, const cudaStreamAttrValue*))
HINT(cudaCtxResetPersistingL2Cache, ())
HINT(cudaDeviceGetDefaultMemPool, (cudaMemPool_t*, int))
HINT(cudaMemPoolSetAttribute, (cudaMemPool_t, cudaMemPoolAttr, void*))
HINT(cudaProfilerStart, ())
HINT(cudaProfilerStop, ())
}
// NOLINTEND(bugprone-reserved-identifier)
