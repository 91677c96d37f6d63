#include "checks/kernels/graphs.h"

#include <stdlib.h>

#include "device/graph_order.h"
#include "process/process.h"

static struct cw_grid shape_of(const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    return (struct cw_grid){{kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
                            {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
                            kernel->sharedMemBytes};
}

/* The graph's own blocks begin only when it is launched. */
static void bound_by_alloc_nodes(const struct cw_graph *graph, struct cw_run *run)
{
    for (const struct cw_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        const struct cw_op *op = &node->step.op;
        for (unsigned i = 0; op->kind == CW_OP_ALLOC && i < run->origin_count; i++) {
            struct cw_origin_facts *origin = &run->origins[i];
            if (origin->pointer - op->address >= op->bytes ||
                (origin->block.known && !origin->serial && origin->block.bytes >= op->bytes))
                continue;
            origin->block = (struct cw_block_facts){op->address, op->bytes, .kind = CW_MEMORY_POOL,
                                                    .device = op->device, .known = true};
            origin->serial = 0;
            origin->of_alloc_node = true;
            origin->bounded = run->twin->facts;
        }
    }
}

/* Returns the run that the node had, for the caller to release. */
static struct cw_run *renew_run(struct cw_graph *graph, size_t index,
                                const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    struct cw_kernel_call *call = &graph->calls[index];
    struct cw_run *old = call->run;
    call->run = NULL;
    if (!kernel)
        return old;
    struct cw_grid shape = shape_of(kernel);
    struct cw_twin *twin = cw_twin_of(CW_FUNCTION_OF(kernel), &shape);
    if (twin)
        call->run = cw_run_new(twin, &shape, call, kernel->kernelParams, kernel->extra);
    if (call->run) {
        call->run->in_graph = true;
        bound_by_alloc_nodes(graph, call->run);
    }
    return old;
}

static void release(struct cw_run *run)
{
    cw_lock();
    cw_run_release(run);
    cw_unlock();
}

static bool allocates(const struct cw_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        if (graph->nodes[i].step.op.kind == CW_OP_ALLOC)
            return true;
    }
    return false;
}

/* Turns `kernel` into the parameters of the run's twin. `old` may have records to hand on. */
static bool arm(struct cw_graph *graph, struct cw_run *run, const struct cw_run *old,
                CUDA_KERNEL_NODE_PARAMS *kernel, bool densely)
{
    struct cw_graph_checks *checks = graph->checks;
    struct cw_slab *slab = checks->slab;
    CUfunction function = run && slab && slab->context == run->twin->context
                              ? cw_twin_function(run->twin, &run->shape)
                              : NULL;
    if (!function)
        return false;
    uint32_t count = run->twin->facts->site_count;
    bool inherits = old && old->slab == slab && old->twin == run->twin;
    struct cw_arming arming = {slab, inherits ? old->position : slab->taken,
                               cw_run_needs_table(run) && !allocates(graph),
                               .sampling = cw_usual_sampling(densely || checks->has_branches)};
    if (arming.position + count > slab->zeroed ||
        !cw_run_arm(run, function, kernel->kernelParams, kernel->extra, &arming))
        return false;
    slab->taken += inherits ? 0 : count;
    checks->needs_table |= arming.with_table;
    *kernel = (CUDA_KERNEL_NODE_PARAMS){
        function,          kernel->gridDimX,       kernel->gridDimY,
        kernel->gridDimZ,  kernel->blockDimX,      kernel->blockDimY,
        kernel->blockDimZ, kernel->sharedMemBytes, .kernelParams = run->values};
    return true;
}

static uint64_t sites_of(const struct cw_run *run)
{
    return run && run->twin->facts ? cw_at_least_one(run->twin->facts->site_count) : 0;
}

static void give_up_slab(struct cw_graph_checks *checks)
{
    cw_lock();
    if (checks->slab)
        checks->slab->spare = true;
    cw_unlock();
    checks->slab = NULL;
}

static void take_slab(struct cw_graph *graph)
{
    uint64_t count = 0;
    for (size_t i = 0; i < graph->call_count; i++)
        count += sites_of(graph->calls[i].run);
    struct cw_context *context = count && !graph->on_device ? cw_context_current() : NULL;
    if (!graph->checks->slab && context && context->workspace && context->workspace->open)
        graph->checks->slab = cw_slab_for_graph(context, count);
}

static void change_node(struct cw_graph *graph, const struct cw_graph_change *change, bool densely)
{
    CUDA_KERNEL_NODE_PARAMS kernel = *change->kernel;
    struct cw_run *old = renew_run(graph, change->index, &kernel),
                  *run = graph->calls[change->index].run;
    take_slab(graph);
    if (arm(graph, run, old, &kernel, densely))
        cw_run_disarm(run, !cw_driver.cuGraphExecKernelNodeSetParams_v2(
                               graph->handle, graph->kernel_nodes[change->index].handle, &kernel));
    release(old);
}

static bool read_kernel(const struct cw_graph *graph, size_t index, CUDA_KERNEL_NODE_PARAMS *kernel)
{
    CUgraphNode source = graph->kernel_nodes[index].source;
    return source && !cw_driver.cuGraphKernelNodeGetParams_v2(source, kernel);
}

static bool has_branches(CUgraph source)
{
    size_t count;
    CUgraphNode *handles = cw_graph_in_order(source, &count);
    bool found = handles && !cw_graph_is_chain(source, handles, count);
    free(handles);
    return found;
}

/* The nodes of a later graph mean nothing to the executable one, and those of the first may be
 * gone. So it is updated once more, from a copy that has the twins. */
static bool put_twins(struct cw_graph *graph, const struct cw_graph_change *change, bool densely)
{
    CUgraph copy = NULL;
    if (!change->is_first && cw_driver.cuGraphClone(&copy, change->source))
        return false;
    for (size_t i = 0; i < graph->call_count; i++) {
        CUDA_KERNEL_NODE_PARAMS kernel;
        CUgraphNode node = graph->kernel_nodes[i].source;
        struct cw_run *run = graph->calls[i].run;
        if (!cw_changes_kernel(change, graph, i) || !sites_of(run) ||
            !read_kernel(graph, i, &kernel) ||
            (copy && cw_driver.cuGraphNodeFindInClone(&node, node, copy)) ||
            !arm(graph, run, NULL, &kernel, densely))
            continue;
        cw_run_disarm(run, !(copy ? cw_driver.cuGraphKernelNodeSetParams_v2(node, &kernel)
                                  : cw_driver.cuGraphExecKernelNodeSetParams_v2(graph->handle, node,
                                                                                &kernel)));
    }
    if (!copy)
        return true;
    CUgraphExecUpdateResultInfo result;
    CUresult status =
        change->root
            ? cw_driver.cuGraphExecChildGraphNodeSetParams(graph->handle, change->root, copy)
            : cw_driver.cuGraphExecUpdate_v2(graph->handle, copy, &result);
    cw_driver.cuGraphDestroy(copy);
    return !status;
}

static void change_all(struct cw_graph *graph, const struct cw_graph_change *change, bool densely)
{
    struct cw_graph_checks *checks = graph->checks;
    for (size_t i = 0; i < graph->call_count; i++) {
        CUDA_KERNEL_NODE_PARAMS kernel;
        if (cw_changes_kernel(change, graph, i))
            release(renew_run(graph, i, read_kernel(graph, i, &kernel) ? &kernel : NULL));
    }
    if (!change->root) {
        give_up_slab(checks);
        checks->has_branches = has_branches(change->source);
    }
    take_slab(graph);
    bool taken = !checks->slab || put_twins(graph, change, densely);
    for (size_t i = 0; !taken && i < graph->call_count; i++) {
        if (cw_changes_kernel(change, graph, i) && graph->calls[i].run)
            cw_run_disarm(graph->calls[i].run, false);
    }
    if (!change->root && checks->has_branches)
        cw_graph_races_find(graph, change->source);
}

void cw_graphs_changed(struct cw_graph *graph, const struct cw_graph_change *change, bool densely)
{
    if (!graph->call_count || !cw_driver.cuGraphKernelNodeGetParams_v2 ||
        (!graph->checks && !(graph->checks = calloc(1, sizeof *graph->checks))))
        return;
    cw_lock();
    cw_graph_races_drop(graph, change);
    graph->checks->has_changed |= !change->node;
    cw_unlock();
    if (change->node)
        return;
    struct cw_saved_context saved = cw_context_enter(NULL);
    if (change->kernel)
        change_node(graph, change, densely);
    else
        change_all(graph, change, densely);
    cw_context_leave(saved);
}

void cw_graphs_ended(struct cw_graph *graph)
{
    if (!graph->checks)
        return;
    give_up_slab(graph->checks);
    cw_lock();
    cw_graph_races_drop(graph, NULL);
    for (size_t i = 0; i < graph->call_count; i++)
        cw_run_release(graph->calls[i].run);
    cw_unlock();
    free(graph->checks);
}

void cw_graphs_before_launch(struct cw_graph *graph, CUstream stream)
{
    struct cw_slab *slab = graph->checks ? graph->checks->slab : NULL;
    if (!slab || !slab->context)
        return;
    cw_lock();
    cw_conflicts_forget(slab, graph->checks->has_changed);
    graph->checks->has_changed = false;
    cw_unlock();
    cw_slab_clear(slab, stream);
    if (graph->checks->needs_table)
        cw_slab_send_table(slab, stream);
}
