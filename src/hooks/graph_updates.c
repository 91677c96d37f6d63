/* Changes to an executable graph, which its entry in the table of graphs follows. */
#include "hooks/graph_nodes.h"
#include "hooks/ops.h"

static void replace_kernels(struct cw_graph *graph, struct cw_graph *fresh, CUgraphNode root)
{
    for (size_t i = 0, next = 0; i < graph->call_count; i++) {
        struct cw_kernel_call *call = &graph->calls[i];
        if (root && graph->kernel_nodes[i].root != root)
            continue;
        call->pointer_count = 0;
        graph->kernel_nodes[i].source = NULL;
        if (next == fresh->call_count)
            continue;
        struct cw_kernel_call old = *call;
        *call = fresh->calls[next];
        call->run = old.run;
        graph->kernel_nodes[i].source = fresh->kernel_nodes[next].handle;
        graph->kernel_nodes[i].source_root = fresh->kernel_nodes[next].root;
        fresh->calls[next++] = old;
        graph->kernel_nodes[i].kernel = call->kernel;
        if (!old.kernel)
            call->kernel = NULL;
    }
}

/* Later updates still name the nodes of the graph that the executable one was made from. */
static void replace_nodes(struct cw_graph *graph, CUgraph source, CUgraphNode root)
{
    struct cw_graph fresh = cw_graph_read(source, root, graph->lists_kernels);
    size_t next = 0;
    for (struct cw_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (root && node->root != root)
            continue;
        /* The new nodes may be listed in another order than the old. */
        node->unordered = !root && next < fresh.node_count ? fresh.nodes[next].unordered : 0;
        node->source_root = next < fresh.node_count ? fresh.nodes[next].root : NULL;
        node->step = next < fresh.node_count ? fresh.nodes[next++].step : (struct cw_step){0};
        node->pinned = false;
    }
    replace_kernels(graph, &fresh, root);
    cw_graph_clear(&fresh);
    cw_graph_pin(graph);
    cw_graph_changed(graph, &(struct cw_graph_change){.source = source, .root = root});
}

static int update(const struct cw_entry *entry, CUgraphExec handle, CUgraph source,
                  CUgraphNode root)
{
    int status = cw_forward(entry);
    struct cw_graph *graph = status ? NULL : cw_graph_find(handle);
    if (graph)
        replace_nodes(graph, source, root);
    return status;
}

CW_CUSTOM_HOOK_LOOSE(cuGraphExecUpdate, (CUgraphExec, exec), (CUgraph, graph),
                     (CUgraphNode *, failed), (CUgraphExecUpdateResult *, result))
{
    return update(entry, a->exec, a->graph, NULL);
}

CW_CUSTOM_HOOK(cuGraphExecUpdate_v2, (CUgraphExec, exec), (CUgraph, graph),
               (CUgraphExecUpdateResultInfo *, result))
{
    return update(entry, a->exec, a->graph, NULL);
}

CW_CUSTOM_HOOK(cuGraphExecChildGraphNodeSetParams, (CUgraphExec, exec), (CUgraphNode, node),
               (CUgraph, graph))
{
    return update(entry, a->exec, a->graph, a->node);
}

static struct cw_node *find_node(struct cw_graph *graph, CUgraphNode handle)
{
    for (size_t i = 0; graph && i < graph->node_count; i++) {
        if (graph->nodes[i].handle == handle)
            return &graph->nodes[i];
    }
    return NULL;
}

static bool find_kernel(const struct cw_graph *graph, CUgraphNode handle, size_t *index)
{
    for (*index = 0; graph && *index < graph->call_count; ++*index) {
        if (graph->kernel_nodes[*index].handle == handle)
            return true;
    }
    return false;
}

static int set_node(const struct cw_entry *entry, CUgraphExec handle, CUgraphNode node_handle,
                    struct cw_step *step)
{
    struct cw_step building = *step;
    building.builds_node = true;
    building.op.refusal.may_be_probe =
        true; /* programs try an update, and build anew if it is refused */
    int status = cw_op_is_move(&step->op) ? cw_perform(entry, &building, 1) : cw_forward(entry);
    if (status)
        return status;
    struct cw_graph *graph = cw_graph_find(handle);
    struct cw_node *node = find_node(graph, node_handle);
    if (node) {
        node->step = *step;
        node->pinned = false;
        cw_graph_pin(graph);
        cw_graph_changed(graph, &(struct cw_graph_change){.node = node});
    }
    return status;
}

CW_CUSTOM_HOOK(cuGraphExecMemcpyNodeSetParams, (CUgraphExec, exec), (CUgraphNode, node),
               (const CUDA_MEMCPY3D *, copy), (CUcontext, context))
{
    struct cw_step step;
    cw_node_copies(&step, a->copy);
    return set_node(entry, a->exec, a->node, &step);
}

CW_CUSTOM_HOOK(cuGraphExecMemsetNodeSetParams, (CUgraphExec, exec), (CUgraphNode, node),
               (const CUDA_MEMSET_NODE_PARAMS *, fill), (CUcontext, context))
{
    struct cw_step step;
    cw_node_fills(&step, a->fill);
    return set_node(entry, a->exec, a->node, &step);
}

CW_CUSTOM_HOOK(cuGraphExecEventRecordNodeSetEvent, (CUgraphExec, exec), (CUgraphNode, node),
               (CUevent, event))
{
    struct cw_step step = {0};
    cw_orders(&step.op, CW_RECORD, CW_ADDRESS(a->event), CW_PLAIN_WORK);
    return set_node(entry, a->exec, a->node, &step);
}

CW_CUSTOM_HOOK(cuGraphExecEventWaitNodeSetEvent, (CUgraphExec, exec), (CUgraphNode, node),
               (CUevent, event))
{
    struct cw_step step = {0};
    cw_orders(&step.op, CW_AWAIT, CW_ADDRESS(a->event), CW_PLAIN_WORK);
    return set_node(entry, a->exec, a->node, &step);
}

/* The three forms of a kernel node's parameters have the same members up to `extra`. */
#define COMMON_FORM(from)                                                                    \
    (CUDA_KERNEL_NODE_PARAMS)                                                                \
    {                                                                                        \
        CW_FUNCTION_OF(from), (from)->gridDimX, (from)->gridDimY, (from)->gridDimZ,          \
            (from)->blockDimX, (from)->blockDimY, (from)->blockDimZ, (from)->sharedMemBytes, \
            (from)->kernelParams, .extra = (from)->extra                                     \
    }

static int set_kernel(const struct cw_entry *entry, CUgraphExec handle, CUgraphNode node,
                      const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    int status = cw_forward(entry);
    struct cw_graph *graph = status ? NULL : cw_graph_find(handle);
    size_t index;
    if (!kernel || !find_kernel(graph, node, &index))
        return status;
    cw_node_set_kernel(graph, index, CW_FUNCTION_OF(kernel), kernel->kernelParams, kernel->extra);
    cw_graph_changed(graph, &(struct cw_graph_change){.kernel = kernel, .index = index});
    return status;
}

#define KERNEL_NODE \
    (CUgraphExec, exec), (CUgraphNode, node), (const CUDA_KERNEL_NODE_PARAMS *, kernel)

CW_CUSTOM_HOOK_LOOSE(cuGraphExecKernelNodeSetParams, KERNEL_NODE)
{
    return set_kernel(entry, a->exec, a->node, a->kernel ? &COMMON_FORM(a->kernel) : NULL);
}

CW_CUSTOM_HOOK(cuGraphExecKernelNodeSetParams_v2, KERNEL_NODE)
{
    return set_kernel(entry, a->exec, a->node, a->kernel ? &COMMON_FORM(a->kernel) : NULL);
}

CW_CUSTOM_HOOK(cuGraphExecNodeSetParams, (CUgraphExec, exec), (CUgraphNode, node),
               (CUgraphNodeParams *, parameters))
{
    struct cw_step step;
    const CUgraphNodeParams *node = a->parameters;
    if (node && node->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return update(entry, a->exec, node->graph.graph, a->node);
    if (node && node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return set_kernel(entry, a->exec, a->node, &COMMON_FORM(&node->kernel));
    if (node && cw_node_from_parameters(&step, node))
        return set_node(entry, a->exec, a->node, &step);
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuGraphNodeSetEnabled, (CUgraphExec, exec), (CUgraphNode, node), (unsigned, enabled))
{
    int status = cw_forward(entry);
    struct cw_graph *graph = status ? NULL : cw_graph_find(a->exec);
    struct cw_node *node = find_node(graph, a->node);
    size_t index;
    if (node)
        node->disabled = !a->enabled;
    else if (find_kernel(graph, a->node, &index))
        graph->calls[index].kernel = a->enabled ? graph->kernel_nodes[index].kernel : NULL;
    return status;
}
