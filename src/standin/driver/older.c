// Earlier versions of entry points, which programs built with CUDA 12 call.
#include "standin/driver/driver.h"

#define OLDER(name, parameters, result)               \
    NAMED_ENTRY(#name, old_##name, UNPACK parameters) \
    {                                                 \
        return result;                                \
    }

OLDER(cuDevicePrimaryCtxRelease, (CUdevice device), cuDevicePrimaryCtxRelease_v2(device))
OLDER(cuDevicePrimaryCtxReset, (CUdevice device), cuDevicePrimaryCtxReset_v2(device))
OLDER(cuDevicePrimaryCtxSetFlags, (CUdevice device, unsigned flags),
      cuDevicePrimaryCtxSetFlags_v2(device, flags))
OLDER(cuCtxDestroy, (CUcontext context), cuCtxDestroy_v2(context))
OLDER(cuCtxPushCurrent, (CUcontext context), cuCtxPushCurrent_v2(context))
OLDER(cuCtxPopCurrent, (CUcontext * context), cuCtxPopCurrent_v2(context))
OLDER(cuStreamDestroy, (CUstream stream), cuStreamDestroy_v2(stream))
OLDER(cuEventDestroy, (CUevent event), cuEventDestroy_v2(event))
OLDER(cuMemHostRegister, (void *host, size_t size, unsigned flags),
      cuMemHostRegister_v2(host, size, flags))
OLDER(cuIpcOpenMemHandle, (CUdeviceptr * address, CUipcMemHandle handle, unsigned flags),
      cuIpcOpenMemHandle_v2(address, handle, flags))
OLDER(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count),
      cuGraphGetEdges_v2(graph, from, to, NULL, count))
OLDER(cuGraphNodeGetDependencies, (CUgraphNode node, CUgraphNode *nodes, size_t *count),
      cuGraphNodeGetDependencies_v2(node, nodes, NULL, count))
OLDER(cuGraphNodeGetDependentNodes, (CUgraphNode node, CUgraphNode *nodes, size_t *count),
      cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count))
OLDER(cuGraphAddDependencies,
      (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
      cuGraphAddDependencies_v2(graph, from, to, NULL, count))
OLDER(cuGraphRemoveDependencies,
      (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
      cuGraphRemoveDependencies_v2(graph, from, to, NULL, count))
OLDER(cuGraphAddNode,
      (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, size_t count,
       CUgraphNodeParams *work),
      cuGraphAddNode_v2(node, graph, after, NULL, count, work))
