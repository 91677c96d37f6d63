// A graph's nodes. Only kernels and copies are described differently from the driver's.
#include "standin/runtime/runtime.h"

#define PLACE cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count
#define THERE node, graph, after, count
#define NODE cudaGraphNode_t node
#define EXEC_NODE cudaGraphExec_t exec, cudaGraphNode_t node

// Runs `prepare`, which fills in `own`, and then `call`.
#define WITH(type, prepare, call)      \
    __extension__({                    \
        type own;                      \
        int status = prepare;          \
        status ? status : (int)(call); \
    })

static int to_launch(const struct cudaKernelNodeParams *launch, CUDA_KERNEL_NODE_PARAMS *own)
{
    CUkernel kernel;
    REQUIRE(launch);
    TRY(cw_find_kernel(launch->func, &kernel));
    *own = (CUDA_KERNEL_NODE_PARAMS){(CUfunction)kernel,
                                     launch->gridDim.x,
                                     launch->gridDim.y,
                                     launch->gridDim.z,
                                     launch->blockDim.x,
                                     launch->blockDim.y,
                                     launch->blockDim.z,
                                     launch->sharedMemBytes,
                                     launch->kernelParams,
                                     launch->extra,
                                     NULL,
                                     NULL};
    return cudaSuccess;
}

static int from_launch(const CUDA_KERNEL_NODE_PARAMS *own, struct cudaKernelNodeParams *launch)
{
    REQUIRE(launch);
    *launch = (struct cudaKernelNodeParams){(void *)cw_host_function_of((CUkernel)own->func),
                                            {own->gridDimX, own->gridDimY, own->gridDimZ},
                                            {own->blockDimX, own->blockDimY, own->blockDimZ},
                                            own->sharedMemBytes,
                                            own->kernelParams,
                                            own->extra};
    return cudaSuccess;
}

#define WITH_LAUNCH(call) WITH(CUDA_KERNEL_NODE_PARAMS, to_launch(launch, &own), call)
CALL(cudaGraphAddKernelNode, (PLACE, const struct cudaKernelNodeParams *launch),
     WITH_LAUNCH(DRIVER(cuGraphAddKernelNode)(THERE, &own)))
CALL(cudaGraphKernelNodeSetParams, (NODE, const struct cudaKernelNodeParams *launch),
     WITH_LAUNCH(DRIVER(cuGraphKernelNodeSetParams)(node, &own)))
CALL(cudaGraphExecKernelNodeSetParams, (EXEC_NODE, const struct cudaKernelNodeParams *launch),
     WITH_LAUNCH(DRIVER(cuGraphExecKernelNodeSetParams)(exec, node, &own)))
CALL(cudaGraphKernelNodeGetParams, (NODE, struct cudaKernelNodeParams *launch),
     WITH(CUDA_KERNEL_NODE_PARAMS, DRIVER(cuGraphKernelNodeGetParams)(node, &own),
          from_launch(&own, launch)))

static int to_linear(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                     CUDA_MEMCPY3D *own)
{
    return cw_to_driver_copy(
        &(struct cudaMemcpy3DParms){
            .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {size, 1, 1}, .kind = kind},
        own);
}

static int to_symbol_copy(const void *symbol, size_t offset, void *other, size_t size,
                          enum cudaMemcpyKind kind, bool to_symbol, CUDA_MEMCPY3D *own)
{
    char *address;
    TRY(cw_find_symbol_range(symbol, offset, size, &address));
    TRY(cw_check_device_side(kind, to_symbol ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost));
    return to_symbol ? to_linear(address, other, size, kind, own)
                     : to_linear(other, address, size, kind, own);
}

static int from_copy(const CUDA_MEMCPY3D *own, struct cudaMemcpy3DParms *copy)
{
    size_t unit = 1;
    bool from_host = own->srcMemoryType == CU_MEMORYTYPE_HOST,
         to_host = own->dstMemoryType == CU_MEMORYTYPE_HOST;
    REQUIRE(copy);
    if (own->srcArray || own->dstArray)
        TRY(cw_measure_array((cudaArray_t)(own->srcArray ? own->srcArray : own->dstArray), &unit,
                             NULL));
    *copy = (struct cudaMemcpy3DParms){
        .srcArray = (cudaArray_t)own->srcArray,
        .srcPos = {own->srcXInBytes / (own->srcArray ? unit : 1), own->srcY, own->srcZ},
        .srcPtr = {from_host ? (void *)own->srcHost : (void *)own->srcDevice, own->srcPitch, 0,
                   own->srcHeight},
        .dstArray = (cudaArray_t)own->dstArray,
        .dstPos = {own->dstXInBytes / (own->dstArray ? unit : 1), own->dstY, own->dstZ},
        .dstPtr = {to_host ? own->dstHost : (void *)own->dstDevice, own->dstPitch, 0,
                   own->dstHeight},
        .extent = {own->WidthInBytes / unit, own->Height, own->Depth},
        .kind = from_host ? (to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice)
                          : (to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice)};
    if (own->srcMemoryType == CU_MEMORYTYPE_UNIFIED || own->dstMemoryType == CU_MEMORYTYPE_UNIFIED)
        copy->kind = cudaMemcpyDefault;
    return cudaSuccess;
}

#define COPY_NODE(form, prepare, ...)                                                  \
    CALL(cudaGraphAddMemcpyNode##form, (PLACE, __VA_ARGS__),                           \
         WITH(CUDA_MEMCPY3D, prepare,                                                  \
              DRIVER(cuGraphAddMemcpyNode)(THERE, &own, cw_current_context())))        \
    CALL(cudaGraphMemcpyNodeSetParams##form, (NODE, __VA_ARGS__),                      \
         WITH(CUDA_MEMCPY3D, prepare, DRIVER(cuGraphMemcpyNodeSetParams)(node, &own))) \
    CALL(cudaGraphExecMemcpyNodeSetParams##form, (EXEC_NODE, __VA_ARGS__),             \
         WITH(CUDA_MEMCPY3D, prepare,                                                  \
              DRIVER(cuGraphExecMemcpyNodeSetParams)(exec, node, &own, cw_current_context())))
COPY_NODE(, cw_to_driver_copy(copy, &own), const struct cudaMemcpy3DParms *copy)
COPY_NODE(1D, to_linear(to, from, size, kind, &own), void *to, const void *from, size_t size,
          enum cudaMemcpyKind kind)
COPY_NODE(ToSymbol, to_symbol_copy(symbol, offset, (void *)from, size, kind, true, &own),
          const void *symbol, const void *from, size_t size, size_t offset,
          enum cudaMemcpyKind kind)
COPY_NODE(FromSymbol, to_symbol_copy(symbol, offset, to, size, kind, false, &own), void *to,
          const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind)
CALL(cudaGraphMemcpyNodeGetParams, (NODE, struct cudaMemcpy3DParms *copy),
     WITH(CUDA_MEMCPY3D, DRIVER(cuGraphMemcpyNodeGetParams)(node, &own), from_copy(&own, copy)))

#define FILL AS(CUDA_MEMSET_NODE_PARAMS, fill)
CALL(cudaGraphAddMemsetNode, (PLACE, const struct cudaMemsetParams *fill),
     DRIVER(cuGraphAddMemsetNode)(THERE, FILL, cw_current_context()))
CALL(cudaGraphMemsetNodeSetParams, (NODE, const struct cudaMemsetParams *fill),
     DRIVER(cuGraphMemsetNodeSetParams)(node, FILL))
CALL(cudaGraphExecMemsetNodeSetParams, (EXEC_NODE, const struct cudaMemsetParams *fill),
     DRIVER(cuGraphExecMemsetNodeSetParams)(exec, node, FILL, cw_current_context()))
CALL(cudaGraphMemsetNodeGetParams, (NODE, struct cudaMemsetParams *fill),
     DRIVER(cuGraphMemsetNodeGetParams)(node, FILL))

#define HOST AS(CUDA_HOST_NODE_PARAMS, host)
CALL(cudaGraphAddHostNode, (PLACE, const struct cudaHostNodeParams *host),
     DRIVER(cuGraphAddHostNode)(THERE, HOST))
CALL(cudaGraphHostNodeSetParams, (NODE, const struct cudaHostNodeParams *host),
     DRIVER(cuGraphHostNodeSetParams)(node, HOST))
CALL(cudaGraphExecHostNodeSetParams, (EXEC_NODE, const struct cudaHostNodeParams *host),
     DRIVER(cuGraphExecHostNodeSetParams)(exec, node, HOST))
CALL(cudaGraphHostNodeGetParams, (NODE, struct cudaHostNodeParams *host),
     DRIVER(cuGraphHostNodeGetParams)(node, HOST))

#define EVENT_NODE(verb)                                                         \
    CALL(cudaGraphAddEvent##verb##Node, (PLACE, cudaEvent_t event),              \
         DRIVER(cuGraphAddEvent##verb##Node)(THERE, event))                      \
    CALL(cudaGraphEvent##verb##NodeSetEvent, (NODE, cudaEvent_t event),          \
         DRIVER(cuGraphEvent##verb##NodeSetEvent)(node, event))                  \
    CALL(cudaGraphExecEvent##verb##NodeSetEvent, (EXEC_NODE, cudaEvent_t event), \
         DRIVER(cuGraphExecEvent##verb##NodeSetEvent)(exec, node, event))        \
    CALL(cudaGraphEvent##verb##NodeGetEvent, (NODE, cudaEvent_t * event),        \
         DRIVER(cuGraphEvent##verb##NodeGetEvent)(node, event))
EVENT_NODE(Record)
EVENT_NODE(Wait)

CALL(cudaGraphAddEmptyNode, (PLACE), DRIVER(cuGraphAddEmptyNode)(THERE))
CALL(cudaGraphAddChildGraphNode, (PLACE, cudaGraph_t child),
     DRIVER(cuGraphAddChildGraphNode)(THERE, child))
CALL(cudaGraphExecChildGraphNodeSetParams, (EXEC_NODE, cudaGraph_t child),
     DRIVER(cuGraphExecChildGraphNodeSetParams)(exec, node, child))
CALL(cudaGraphChildGraphNodeGetGraph, (NODE, cudaGraph_t *child),
     DRIVER(cuGraphChildGraphNodeGetGraph)(node, child))
CALL(cudaGraphAddMemAllocNode, (PLACE, struct cudaMemAllocNodeParams *request),
     DRIVER(cuGraphAddMemAllocNode)(THERE, AS(CUDA_MEM_ALLOC_NODE_PARAMS, request)))
CALL(cudaGraphMemAllocNodeGetParams, (NODE, struct cudaMemAllocNodeParams *request),
     DRIVER(cuGraphMemAllocNodeGetParams)(node, AS(CUDA_MEM_ALLOC_NODE_PARAMS, request)))
CALL(cudaGraphAddMemFreeNode, (PLACE, void *pointer),
     DRIVER(cuGraphAddMemFreeNode)(THERE, ADDRESS(pointer)))
CALL(cudaGraphMemFreeNodeGetParams, (NODE, void *pointer),
     DRIVER(cuGraphMemFreeNodeGetParams)(node, pointer))

static int to_work(const struct cudaGraphNodeParams *work, CUgraphNodeParams *own)
{
    REQUIRE(work);
    memcpy(own, AS(CUgraphNodeParams, work), sizeof *own);
    if (work->type == cudaGraphNodeTypeKernel)
        return to_launch((const struct cudaKernelNodeParams *)&work->kernel,
                         AS(CUDA_KERNEL_NODE_PARAMS, &own->kernel));
    if (work->type == cudaGraphNodeTypeMemset)
        own->memset.ctx = cw_current_context();
    if (work->type != cudaGraphNodeTypeMemcpy)
        return cudaSuccess;
    own->memcpy.copyCtx = cw_current_context();
    return cw_to_driver_copy(&work->memcpy.copyParams, &own->memcpy.copyParams);
}

int cw_add_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *work)
{
    CUgraphNodeParams own;
    TRY(to_work(work, &own));
    TRY(DRIVER(cuGraphAddNode)(node, graph, after, AS(CUgraphEdgeData, edges), count, &own));
    if (work->type == cudaGraphNodeTypeMemAlloc)
        work->alloc.dptr = (void *)own.alloc.dptr;
    return cudaSuccess;
}

CALL(cudaGraphNodeSetParams, (NODE, struct cudaGraphNodeParams *work),
     WITH(CUgraphNodeParams, to_work(work, &own), DRIVER(cuGraphNodeSetParams)(node, &own)))
CALL(cudaGraphExecNodeSetParams, (EXEC_NODE, struct cudaGraphNodeParams *work),
     WITH(CUgraphNodeParams, to_work(work, &own),
          DRIVER(cuGraphExecNodeSetParams)(exec, node, &own)))
