/* Building graphs, by hand and by capture. */

#include "driver/queries.h"
#include "hooks/graph_nodes.h"
#include "hooks/ops.h"

CW_HOOK(cuGraphCreate, (CUgraph *, out), (unsigned, flags))
{
    cw_allocates(step, CW_MEMORY_GRAPH, a->out, 0);
}

CW_HOOK(cuGraphClone, (CUgraph *, out), (CUgraph, original))
{
    cw_allocates(step, CW_MEMORY_GRAPH, a->out, 0);
}

CW_HOOK(cudaGraphDestroy, (cudaGraph_t, graph))
{
    cw_frees(op, CW_MEMORY_GRAPH, 0, CW_ADDRESS(a->graph));
}

CW_HOOK(cuGraphDestroy, (CUgraph, graph))
{
    cw_frees(op, CW_MEMORY_GRAPH, 0, CW_ADDRESS(a->graph));
}

static void builds_copy(struct cw_step *step, const CUDA_MEMCPY3D *copy)
{
    cw_node_copies(step, copy);
    step->builds_node = true;
}

static void builds_fill(struct cw_step *step, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    cw_node_fills(step, fill);
    step->builds_node = true;
}

#define NEW_NODE \
    (CUgraphNode *, out), (CUgraph, graph), (const CUgraphNode *, after), (size_t, count)

CW_HOOK(cuGraphAddMemcpyNode, NEW_NODE, (const CUDA_MEMCPY3D *, copy), (CUcontext, context))
{
    builds_copy(step, a->copy);
}

CW_HOOK(cuGraphMemcpyNodeSetParams, (CUgraphNode, node), (const CUDA_MEMCPY3D *, copy))
{
    builds_copy(step, a->copy);
}

CW_HOOK(cuGraphAddMemsetNode, NEW_NODE, (const CUDA_MEMSET_NODE_PARAMS *, fill),
        (CUcontext, context))
{
    builds_fill(step, a->fill);
}

CW_HOOK(cuGraphMemsetNodeSetParams, (CUgraphNode, node), (const CUDA_MEMSET_NODE_PARAMS *, fill))
{
    builds_fill(step, a->fill);
}

CW_HOOK(cuGraphAddMemAllocNode, NEW_NODE, (CUDA_MEM_ALLOC_NODE_PARAMS *, allocation))
{
    cw_allocates(step, CW_MEMORY_POOL, a->allocation ? &a->allocation->dptr : NULL,
                 a->allocation ? a->allocation->bytesize : 0);
    step->builds_node = true;
}

CW_HOOK(cuGraphAddMemFreeNode, NEW_NODE, (CUdeviceptr, pointer))
{
    op->kind = CW_OP_USE;
    op->address = a->pointer;
    op->refusal.hint =
        "A free node needs the address that an alloc node gave, and there may be only one "
        "for each.";
    op->refusal.is_finding = step->builds_node = true;
}

static int add_node(const struct cw_entry *entry, const CUgraphNodeParams *parameters)
{
    bool moves_graph = parameters && parameters->type == CU_GRAPH_NODE_TYPE_GRAPH &&
                       parameters->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
    struct cw_step step = {0};
    if (moves_graph) {
        cw_frees(&step.op, CW_MEMORY_GRAPH, 0, CW_ADDRESS(parameters->graph.graph));
        return cw_perform(entry, &step, 1);
    }
    int status = cw_forward(entry);
    if (status && parameters && cw_node_from_parameters(&step, parameters) &&
        cw_op_is_move(&step.op))
        cw_account(entry, &step, status);
    return status;
}

CW_CUSTOM_HOOK_LOOSE(cuGraphAddNode, (CUgraphNode *, out), (CUgraph, graph),
                     (const CUgraphNode *, after), (size_t, count),
                     (CUgraphNodeParams *, parameters))
{
    return add_node(entry, a->parameters);
}

CW_CUSTOM_HOOK(cuGraphAddNode_v2, (CUgraphNode *, out), (CUgraph, graph),
               (const CUgraphNode *, after), (const CUgraphEdgeData *, edges), (size_t, count),
               (CUgraphNodeParams *, parameters))
{
    return add_node(entry, a->parameters);
}

static int begin_capture(const struct cw_entry *entry, CUstream stream, bool into_given_graph)
{
    cw_capture_beginning();
    int status = cw_forward(entry);
    cw_capture_begun(!status, cw_stream_of(entry, stream), into_given_graph);
    return status;
}

CW_CUSTOM_HOOK_LOOSE(cuStreamBeginCapture, (CUstream, stream))
{
    return begin_capture(entry, a->stream, false);
}

CW_CUSTOM_HOOK(cuStreamBeginCapture_v2, (CUstream, stream), (CUstreamCaptureMode, mode))
{
    return begin_capture(entry, a->stream, false);
}

CW_CUSTOM_HOOK(cuStreamBeginCaptureToGraph, (CUstream, stream), (CUgraph, graph),
               (const CUgraphNode *, after), (const CUgraphEdgeData *, edges), (size_t, count),
               (CUstreamCaptureMode, mode))
{
    return begin_capture(entry, a->stream, true);
}

CW_CUSTOM_HOOK(cuStreamEndCapture, (CUstream, stream), (CUgraph *, out))
{
    uint64_t stream = cw_stream_of(entry, a->stream);
    int status = cw_forward(entry);
    bool goes_on = status && cw_is_capturing(stream);
    if (goes_on || !cw_capture_ended(stream) || status || !a->out)
        return status;
    struct cw_step step = {.op.device = CW_NO_DEVICE};
    cw_allocates(&step, CW_MEMORY_GRAPH, a->out, 0);
    return cw_account(entry, &step, status);
}
