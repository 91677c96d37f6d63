// What only libcudart.so.12 has. It is built with CUDA 13's headers, which give many of these
// names other parameters, so they are defined under other identifiers.
#include "standin/runtime/runtime.h"

#define RUNTIME_MAJOR 12
#define OLD(name, parameters, result) \
    NAMED(#name, old_##name, NEEDS_CONTEXT, false, parameters, result)
#define OLD_PTSZ(name, parameters, result) \
    OLD(name, parameters, result)          \
    NAMED(#name "_ptsz", old_##name##_ptsz, NEEDS_CONTEXT, true, parameters, result)
#define RENAMED(name, suffix, parameters, result) \
    NAMED(#name suffix, new_##name, NEEDS_CONTEXT, false, parameters, result)
#define RENAMED_PTSZ(name, suffix, parameters, result) \
    RENAMED(name, suffix, parameters, result)          \
    NAMED(#name suffix "_ptsz", new_##name##_ptsz, NEEDS_CONTEXT, true, parameters, result)
#include "standin/runtime/versions/properties.h"
#include "standin/runtime/versions/renamed.h"

const int cw_runtime_version = 12090;

static CUmemLocation location_of(int device)
{
    return device == cudaCpuDeviceId
               ? (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST, .id = 0}
               : (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}

CALL_WITHOUT_CONTEXT(cudaGetDeviceProperties_v2, (struct cudaDeviceProp * properties, int device),
                     describe_device(properties, device))
CALL(cudaEventElapsedTime_v2, (float *milliseconds, cudaEvent_t start, cudaEvent_t end),
     cudaEventElapsedTime(milliseconds, start, end))
CALL(cudaThreadSynchronize, (void), cudaDeviceSynchronize())
CALL(cudaThreadExit, (void), cudaDeviceReset())

OLD(cudaMemAdvise, (const void *pointer, size_t size, enum cudaMemoryAdvise advice, int device),
    DRIVER(cuMemAdvise)(ADDRESS(pointer), size, (CUmem_advise)advice, location_of(device)))
OLD_PTSZ(cudaMemPrefetchAsync, (const void *pointer, size_t size, int device, cudaStream_t stream),
         DRIVER(cuMemPrefetchAsync)(ADDRESS(pointer), size, location_of(device), 0, stream))
// SIZE_MAX says that a failure is not laid to any one copy.
OLD_PTSZ(cudaMemcpyBatchAsync,
         (void **to, void **from, size_t *sizes, size_t count,
          struct cudaMemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
          size_t *failed, cudaStream_t stream),
         (PUT(failed, SIZE_MAX),
          DRIVER(cuMemcpyBatchAsync)(AS(CUdeviceptr, to), AS(CUdeviceptr, from), sizes, count,
                                     AS(CUmemcpyAttributes, attributes), starts, attribute_count,
                                     stream)))
OLD_PTSZ(cudaMemcpy3DBatchAsync,
         (size_t count, struct cudaMemcpy3DBatchOp *ops, size_t *failed, unsigned long long flags,
          cudaStream_t stream),
         (PUT(failed, SIZE_MAX),
          DRIVER(cuMemcpy3DBatchAsync)(count, AS(CUDA_MEMCPY3D_BATCH_OP, ops), flags, stream)))

OLD(cudaGraphGetEdges,
    (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count),
    DRIVER(cuGraphGetEdges)(graph, from, to, NULL, count))
OLD(cudaGraphNodeGetDependencies, (cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count),
    DRIVER(cuGraphNodeGetDependencies)(node, nodes, NULL, count))
OLD(cudaGraphNodeGetDependentNodes, (cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count),
    DRIVER(cuGraphNodeGetDependentNodes)(node, nodes, NULL, count))
OLD(cudaGraphAddDependencies,
    (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
    DRIVER(cuGraphAddDependencies)(graph, from, to, NULL, count))
OLD(cudaGraphRemoveDependencies,
    (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
    DRIVER(cuGraphRemoveDependencies)(graph, from, to, NULL, count))
OLD(cudaGraphAddNode,
    (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
     struct cudaGraphNodeParams *work),
    cw_add_node(node, graph, after, NULL, count, work))
OLD_PTSZ(cudaStreamGetCaptureInfo,
         (cudaStream_t stream, CUstreamCaptureStatus *status, cuuint64_t *id),
         DRIVER(cuStreamGetCaptureInfo)(stream, status, id, NULL, NULL, NULL, NULL))
OLD_PTSZ(cudaStreamGetCaptureInfo_v2,
         (cudaStream_t stream, CUstreamCaptureStatus *status, cuuint64_t *id, cudaGraph_t *graph,
          const cudaGraphNode_t **frontier, size_t *count),
         DRIVER(cuStreamGetCaptureInfo)(stream, status, id, graph, frontier, NULL, count))
OLD_PTSZ(cudaStreamUpdateCaptureDependencies,
         (cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned flags),
         DRIVER(cuStreamUpdateCaptureDependencies)(stream, nodes, NULL, count, flags))

// clang-format off
LACKS(cudaGetDeviceProperties) LACKS(cudaLaunchCooperativeKernelMultiDevice)
LACKS(cudaSetDoubleForDevice) LACKS(cudaSetDoubleForHost) LACKS(cudaThreadGetCacheConfig)
LACKS(cudaThreadGetLimit) LACKS(cudaThreadSetCacheConfig) LACKS(cudaThreadSetLimit)
LACKS(cudaSignalExternalSemaphoresAsync_v2) LACKS(cudaSignalExternalSemaphoresAsync_v2_ptsz)
LACKS(cudaWaitExternalSemaphoresAsync_v2) LACKS(cudaWaitExternalSemaphoresAsync_v2_ptsz)
