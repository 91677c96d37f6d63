// Adding nodes, and reading and changing what they do. The typed calls all become a cw_work.
#include "standin/driver/graph.h"
#include "standin/driver/memory.h"

static int check_node_work(const cw_work *work)
{
    if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        const CUDA_MEMCPY3D *copy = &work->memcpy.copyParams;
        REQUIRE(copy->WidthInBytes && copy->Height && copy->Depth);
    } else if (work->type == CU_GRAPH_NODE_TYPE_MEMSET) {
        REQUIRE(work->memset.width && work->memset.height);
    }
    return cw_work_check(work);
}

int cw_check_free_node(CUgraph graph, CUdeviceptr address)
{
    const struct cw_standin_block *block = cw_block_at(address);
    REQUIRE(block && block->base == address && block->kind == CW_GRAPH_OWNED);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const cw_work *work = &graph->nodes.nodes[i]->work;
        REQUIRE(work->type != CU_GRAPH_NODE_TYPE_MEM_FREE || work->free.dptr != address);
    }
    return CUDA_SUCCESS;
}

static int add(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
               cw_work *work)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(work && cw_is(graph, CW_GRAPH));
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH && work->graph.ownership)
        return LACKING("moving a child graph into its parent");
    TRY(check_node_work(work));
    if (work->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        TRY(cw_check_free_node(graph, work->free.dptr));
    if (work->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        return cw_graph_add(graph, after, count, work, node);
    TRY(cw_graph_block_new(&work->alloc));
    int status = cw_graph_add(graph, after, count, work, node);
    cw_block_free(cw_block_at(work->alloc.dptr));
    return status;
}

static int set(CUgraphNode node, const cw_work *work)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(work && cw_is(node, CW_NODE) && node->work.type == work->type);
    REQUIRE(work->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
            work->type != CU_GRAPH_NODE_TYPE_MEM_FREE);
    TRY(check_node_work(work));
    return cw_node_set_work(node, work);
}

static int set_in_exec(CUgraphExec exec, CUgraphNode original, const cw_work *work)
{
    ENTER(NEEDS_OWN_THREAD);
    CUgraphNode node = cw_exec_node(exec, original);
    REQUIRE(node && work && cw_can_update(&node->work, work));
    return set(node, work);
}

static int get(CUgraphNode node, CUgraphNodeType type, size_t offset, void *result, size_t size)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(result && cw_is(node, CW_NODE) && node->work.type == type);
    memcpy(result, (char *)&node->work + offset, size);
    return CUDA_SUCCESS;
}

// A typed call's parameters are the leading members of their counterpart in a cw_work.
static cw_work *fill_in(cw_work *work, size_t offset, const void *parameters, size_t size)
{
    if (!parameters)
        return NULL;
    memcpy((char *)work + offset, parameters, size);
    return work;
}

#define WORK(kind, member, parameters, ...)                                                        \
    fill_in(&(cw_work){.type = CU_GRAPH_NODE_TYPE_##kind, __VA_ARGS__}, offsetof(cw_work, member), \
            parameters, sizeof(__typeof__(*(parameters))))
#define ADDER(name, work, ...)                                                            \
    ENTRY(name, CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, \
          __VA_ARGS__)                                                                    \
    {                                                                                     \
        return add(node, graph, after, count, work);                                      \
    }
#define SETTER(name, work, ...)                \
    ENTRY(name, CUgraphNode node, __VA_ARGS__) \
    {                                          \
        return set(node, work);                \
    }
#define EXEC_SETTER(name, work, ...)                             \
    ENTRY(name, CUgraphExec exec, CUgraphNode node, __VA_ARGS__) \
    {                                                            \
        return set_in_exec(exec, node, work);                    \
    }
#define GETTER(name, kind, member, type)                                               \
    ENTRY(name, CUgraphNode node, __typeof__(type) *result)                            \
    {                                                                                  \
        return get(node, CU_GRAPH_NODE_TYPE_##kind, offsetof(cw_work, member), result, \
                   sizeof(type));                                                      \
    }

#define KERNEL_WORK WORK(KERNEL, kernel, launch)
ADDER(cuGraphAddKernelNode_v2, KERNEL_WORK, const CUDA_KERNEL_NODE_PARAMS *launch)
SETTER(cuGraphKernelNodeSetParams_v2, KERNEL_WORK, const CUDA_KERNEL_NODE_PARAMS *launch)
EXEC_SETTER(cuGraphExecKernelNodeSetParams_v2, KERNEL_WORK, const CUDA_KERNEL_NODE_PARAMS *launch)
GETTER(cuGraphKernelNodeGetParams_v2, KERNEL, kernel, CUDA_KERNEL_NODE_PARAMS)

#define COPY_WORK(context) WORK(MEMCPY, memcpy.copyParams, copy, .memcpy.copyCtx = (context))
ADDER(cuGraphAddMemcpyNode, COPY_WORK(context), const CUDA_MEMCPY3D *copy, CUcontext context)
SETTER(cuGraphMemcpyNodeSetParams, COPY_WORK(NULL), const CUDA_MEMCPY3D *copy)
EXEC_SETTER(cuGraphExecMemcpyNodeSetParams, COPY_WORK(context), const CUDA_MEMCPY3D *copy,
            CUcontext context)
GETTER(cuGraphMemcpyNodeGetParams, MEMCPY, memcpy.copyParams, CUDA_MEMCPY3D)

#define FILL_WORK(context) WORK(MEMSET, memset, fill, .memset.ctx = (context))
ADDER(cuGraphAddMemsetNode, FILL_WORK(context), const CUDA_MEMSET_NODE_PARAMS *fill,
      CUcontext context)
SETTER(cuGraphMemsetNodeSetParams, FILL_WORK(NULL), const CUDA_MEMSET_NODE_PARAMS *fill)
EXEC_SETTER(cuGraphExecMemsetNodeSetParams, FILL_WORK(context), const CUDA_MEMSET_NODE_PARAMS *fill,
            CUcontext context)
GETTER(cuGraphMemsetNodeGetParams, MEMSET, memset, CUDA_MEMSET_NODE_PARAMS)

#define HOST_WORK WORK(HOST, host, call)
ADDER(cuGraphAddHostNode, HOST_WORK, const CUDA_HOST_NODE_PARAMS *call)
SETTER(cuGraphHostNodeSetParams, HOST_WORK, const CUDA_HOST_NODE_PARAMS *call)
EXEC_SETTER(cuGraphExecHostNodeSetParams, HOST_WORK, const CUDA_HOST_NODE_PARAMS *call)
GETTER(cuGraphHostNodeGetParams, HOST, host, CUDA_HOST_NODE_PARAMS)

#define VALUES_WORK WORK(BATCH_MEM_OP, memOp, batch)
ADDER(cuGraphAddBatchMemOpNode, VALUES_WORK, const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
SETTER(cuGraphBatchMemOpNodeSetParams, VALUES_WORK, const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
EXEC_SETTER(cuGraphExecBatchMemOpNodeSetParams, VALUES_WORK,
            const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
GETTER(cuGraphBatchMemOpNodeGetParams, BATCH_MEM_OP, memOp, CUDA_BATCH_MEM_OP_NODE_PARAMS)

#define RECORD_WORK WORK(EVENT_RECORD, eventRecord, &event)
ADDER(cuGraphAddEventRecordNode, RECORD_WORK, CUevent event)
SETTER(cuGraphEventRecordNodeSetEvent, RECORD_WORK, CUevent event)
EXEC_SETTER(cuGraphExecEventRecordNodeSetEvent, RECORD_WORK, CUevent event)
GETTER(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, eventRecord, CUevent)

#define WAIT_WORK WORK(WAIT_EVENT, eventWait, &event)
ADDER(cuGraphAddEventWaitNode, WAIT_WORK, CUevent event)
SETTER(cuGraphEventWaitNodeSetEvent, WAIT_WORK, CUevent event)
EXEC_SETTER(cuGraphExecEventWaitNodeSetEvent, WAIT_WORK, CUevent event)
GETTER(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, eventWait, CUevent)

ADDER(cuGraphAddChildGraphNode, WORK(GRAPH, graph, &child), CUgraph child)
EXEC_SETTER(cuGraphExecChildGraphNodeSetParams, WORK(GRAPH, graph, &child), CUgraph child)
GETTER(cuGraphChildGraphNodeGetGraph, GRAPH, graph, CUgraph)

ADDER(cuGraphAddMemFreeNode, WORK(MEM_FREE, free, &address), CUdeviceptr address)
GETTER(cuGraphMemFreeNodeGetParams, MEM_FREE, free, CUdeviceptr)
GETTER(cuGraphMemAllocNodeGetParams, MEM_ALLOC, alloc, CUDA_MEM_ALLOC_NODE_PARAMS)

SETTER(cuGraphNodeSetParams, work, cw_work *work)
EXEC_SETTER(cuGraphExecNodeSetParams, work, cw_work *work)

ENTRY(cuGraphAddMemAllocNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
      size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *request)
{
    cw_work *work = WORK(MEM_ALLOC, alloc, request);
    TRY(add(node, graph, after, count, work));
    request->dptr = work->alloc.dptr;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphAddEmptyNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count)
{
    return add(node, graph, after, count, &(cw_work){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

ENTRY(cuGraphAddNode_v2, CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
      const CUgraphEdgeData *edges, size_t count, cw_work *work)
{
    (void)edges;
    return add(node, graph, after, count, work);
}

ENTRY(cuGraphNodeGetType, CUgraphNode node, CUgraphNodeType *type)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(node, CW_NODE));
    return ANSWER(type, node->work.type);
}
