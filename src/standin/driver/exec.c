// Executable graphs: instantiating, updating and launching.
#include "standin/driver/graph.h"
#include "standin/driver/memory.h"

struct CUgraphExec_st {
    struct cw_object object;
    CUgraph graph;
    uint64_t source; // the id of the graph that it was made from
    cuuint64_t flags;
};

// Lists each node after its dependencies. Fails on a cycle.
static int sort(CUgraph graph, struct cw_node_list *order)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.nodes[i];
        node->waiting = node->dependencies.count;
        if (!node->waiting)
            TRY(cw_list_add(order, node));
    }
    for (size_t i = 0; i < order->count; i++) {
        struct cw_node_list next = order->nodes[i]->dependents;
        for (size_t k = 0; k < next.count; k++)
            if (!--next.nodes[k]->waiting)
                TRY(cw_list_add(order, next.nodes[k]));
    }
    REQUIRE(order->count == graph->nodes.count);
    return CUDA_SUCCESS;
}

static void destroy_exec(void *object)
{
    CUgraphExec exec = object;
    if (exec->graph)
        cw_graph_destroy(exec->graph);
    cw_object_delete(exec);
}

static bool is_instantiated(CUgraph graph)
{
    return cw_is(graph->exec, CW_EXEC) && graph->exec->source == graph->object.id;
}

ENTRY(cuGraphInstantiateWithFlags, CUgraphExec *result, CUgraph graph, unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    __attribute__((cleanup(cw_list_clear))) struct cw_node_list order = {0};
    REQUIRE(result && cw_is(graph, CW_GRAPH) &&
            flags < 2ULL * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    REQUIRE_OR(!is_instantiated(graph) || !cw_graph_owns_memory(graph), CUDA_ERROR_NOT_SUPPORTED);
    TRY(sort(graph, &order));
    CUgraphExec exec = cw_object_new(sizeof *exec, CW_EXEC, cw_thread.context, destroy_exec);
    ALLOCATED(exec);
    if (cw_graph_clone(graph, true, &exec->graph)) {
        destroy_exec(exec);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    exec->source = graph->object.id;
    exec->flags = flags;
    *result = graph->exec = exec;
    return CUDA_SUCCESS;
}

static int instantiate_with(CUgraphExec *exec, CUgraph graph,
                            CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    REQUIRE(parameters);
    int status = cuGraphInstantiateWithFlags(exec, graph, parameters->flags);
    parameters->hErrNode_out = NULL;
    parameters->result_out = status ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return status;
}

PTSZ(cuGraphInstantiateWithParams,
     (CUgraphExec * exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters),
     instantiate_with(exec, graph, parameters))

ENTRY(cuGraphExecDestroy, CUgraphExec exec)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(exec, CW_EXEC));
    destroy_exec(exec);
    return CUDA_SUCCESS;
}

ENTRY(cuGraphExecGetFlags, CUgraphExec exec, cuuint64_t *flags)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(exec, CW_EXEC));
    return ANSWER(flags, exec->flags & ~(cuuint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
}

static int issue_graph(CUgraph graph, CUstream stream)
{
    __attribute__((cleanup(cw_list_clear))) struct cw_node_list order = {0};
    TRY(sort(graph, &order));
    for (size_t i = 0; i < order.count; i++) {
        CUgraphNode node = order.nodes[i];
        if (node->work.type == CU_GRAPH_NODE_TYPE_GRAPH)
            TRY(issue_graph(node->work.graph.graph, stream));
        else if (!node->disabled)
            TRY(cw_issue(stream, &node->work));
    }
    return CUDA_SUCCESS;
}

static int launch(CUgraphExec exec, CUstream stream)
{
    TRY(cw_stream_for_work(stream, &stream));
    REQUIRE(cw_is(exec, CW_EXEC));
    TRY(cw_capture_forbids_stream(stream));
    for (size_t i = 0; i < exec->graph->nodes.count; i++) {
        const cw_work *work = &exec->graph->nodes.nodes[i]->work;
        if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && cw_live_block_from(work->alloc.dptr))
            REQUIRE(exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    }
    return issue_graph(exec->graph, stream);
}

static int upload(CUgraphExec exec, CUstream stream)
{
    REQUIRE(cw_is(exec, CW_EXEC));
    return cw_stream_for_work(stream, &stream);
}

PTSZ(cuGraphLaunch, (CUgraphExec exec, CUstream stream), launch(exec, stream))
PTSZ(cuGraphUpload, (CUgraphExec exec, CUstream stream), upload(exec, stream))

static CUgraphNode find_within(CUgraph graph, CUgraphNode original)
{
    CUgraphNode found = cw_graph_find_clone(graph, original);
    for (size_t i = 0; !found && i < graph->nodes.count; i++)
        if (graph->nodes.nodes[i]->work.type == CU_GRAPH_NODE_TYPE_GRAPH)
            found = find_within(graph->nodes.nodes[i]->work.graph.graph, original);
    return found;
}

CUgraphNode cw_exec_node(CUgraphExec exec, CUgraphNode original)
{
    return cw_is(exec, CW_EXEC) ? find_within(exec->graph, original) : NULL;
}

static CUgraphNode switchable_node(CUgraphExec exec, CUgraphNode original)
{
    CUgraphNode node = cw_exec_node(exec, original);
    return node && node->work.type <= CU_GRAPH_NODE_TYPE_MEMSET ? node : NULL;
}

ENTRY(cuGraphNodeSetEnabled, CUgraphExec exec, CUgraphNode original, unsigned enabled)
{
    ENTER(NEEDS_OWN_THREAD);
    CUgraphNode node = switchable_node(exec, original);
    REQUIRE(node);
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphNodeGetEnabled, CUgraphExec exec, CUgraphNode original, unsigned *enabled)
{
    ENTER(NEEDS_OWN_THREAD);
    CUgraphNode node = switchable_node(exec, original);
    REQUIRE(node);
    return ANSWER(enabled, !node->disabled);
}

static bool is_one_row(const CUDA_MEMCPY3D *copy)
{
    return copy->Height == 1 && copy->Depth == 1;
}

bool cw_can_update(const cw_work *old, const cw_work *fresh)
{
    if (old->type != fresh->type)
        return false;
    if (old->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return is_one_row(&old->memcpy.copyParams) && is_one_row(&fresh->memcpy.copyParams);
    if (old->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return old->memset.height == fresh->memset.height &&
               (old->memset.height == 1 || old->memset.width == fresh->memset.width);
    return true;
}

// Nodes are paired in the order in which they were added.
static CUgraphExecUpdateResult compare(CUgraph old, CUgraph fresh, CUgraphNode *culprit)
{
    if (old->nodes.count != fresh->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; i < old->nodes.count; i++)
        fresh->nodes.nodes[i]->clone = old->nodes.nodes[i];
    for (size_t i = 0; i < old->nodes.count; i++) {
        CUgraphNode node = *culprit = fresh->nodes.nodes[i], twin = node->clone;
        if (node->dependencies.count != twin->dependencies.count)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (size_t k = 0; k < node->dependencies.count; k++)
            if (node->dependencies.nodes[k]->clone != twin->dependencies.nodes[k])
                return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        if (node->work.type != twin->work.type)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    }
    *culprit = NULL;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

ENTRY(cuGraphExecUpdate_v2, CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(info && cw_is(exec, CW_EXEC) && cw_is(graph, CW_GRAPH));
    *info = (CUgraphExecUpdateResultInfo){0};
    info->result = compare(exec->graph, graph, &info->errorNode);
    REQUIRE_OR(!info->result, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    for (size_t i = 0; i < graph->nodes.count; i++)
        TRY(cw_node_set_work(exec->graph->nodes.nodes[i], &graph->nodes.nodes[i]->work));
    return cw_holds_copy(graph, exec->graph);
}
