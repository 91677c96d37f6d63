// What only libcudart.so.13 has.
#include "standin/runtime/runtime.h"

#define RUNTIME_MAJOR 13
#define RENAMED(name, suffix, parameters, result) CALL(name, parameters, result)
#define RENAMED_PTSZ(name, suffix, parameters, result) PTSZ(name, parameters, result)
#include "standin/runtime/versions/properties.h"
#include "standin/runtime/versions/renamed.h"

const int cw_runtime_version = 13000;

CALL_WITHOUT_CONTEXT(cudaGetDeviceProperties, (struct cudaDeviceProp * properties, int device),
                     describe_device(properties, device))
PTSZ(cudaMemcpyBatchAsync,
     (void *const *to, const void *const *from, const size_t *sizes, size_t count,
      struct cudaMemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
      cudaStream_t stream),
     DRIVER(cuMemcpyBatchAsync)(AS(CUdeviceptr, to), AS(CUdeviceptr, from), (size_t *)sizes, count,
                                AS(CUmemcpyAttributes, attributes), starts, attribute_count,
                                stream))
PTSZ(cudaMemcpy3DBatchAsync,
     (size_t count, struct cudaMemcpy3DBatchOp *ops, unsigned long long flags, cudaStream_t stream),
     DRIVER(cuMemcpy3DBatchAsync)(count, AS(CUDA_MEMCPY3D_BATCH_OP, ops), flags, stream))

#define BATCH_PARAMETERS                                                              \
    (void **pointers, size_t *sizes, size_t count, struct cudaMemLocation *locations, \
     size_t *starts, size_t location_count, unsigned long long flags, cudaStream_t stream)
#define BATCH_ARGUMENTS                                                                            \
    AS(CUdeviceptr, pointers), sizes, count, AS(CUmemLocation, locations), starts, location_count, \
        flags, stream
PTSZ(cudaMemPrefetchBatchAsync, BATCH_PARAMETERS, DRIVER(cuMemPrefetchBatchAsync)(BATCH_ARGUMENTS))
PTSZ(cudaMemDiscardAndPrefetchBatchAsync, BATCH_PARAMETERS,
     DRIVER(cuMemDiscardAndPrefetchBatchAsync)(BATCH_ARGUMENTS))
PTSZ(cudaMemDiscardBatchAsync,
     (void **pointers, size_t *sizes, size_t count, unsigned long long flags, cudaStream_t stream),
     DRIVER(cuMemDiscardBatchAsync)(AS(CUdeviceptr, pointers), sizes, count, flags, stream))

#define POOL_PLACE struct cudaMemLocation *location, enum cudaMemAllocationType type
#define AT_POOL_PLACE AS(CUmemLocation, location), (CUmemAllocationType)type
CALL(cudaMemGetDefaultMemPool, (cudaMemPool_t * pool, POOL_PLACE),
     DRIVER(cuMemGetDefaultMemPool)(pool, AT_POOL_PLACE))
CALL(cudaMemGetMemPool, (cudaMemPool_t * pool, POOL_PLACE),
     DRIVER(cuMemGetMemPool)(pool, AT_POOL_PLACE))
CALL(cudaMemSetMemPool, (POOL_PLACE, cudaMemPool_t pool),
     DRIVER(cuMemSetMemPool)(AT_POOL_PLACE, pool))

// clang-format off
LACKS(__cudaGetProcAddress) LACKS(cudaDeviceGetHostAtomicCapabilities) LACKS(cudaLogsCurrent)
LACKS(cudaDeviceGetP2PAtomicCapabilities) LACKS(cudaLogsDumpToFile) LACKS(cudaLogsDumpToMemory)
LACKS(cudaLogsRegisterCallback) LACKS(cudaLogsUnregisterCallback)
