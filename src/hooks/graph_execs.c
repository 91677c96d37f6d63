/* Executable graphs: their nodes are read when one is made, and become the steps of each launch. */
#include <stdlib.h>

#include "hooks/graph_nodes.h"
#include "hooks/ops.h"
#include "process/lifecycle.h"

static int instantiate(const struct cw_entry *entry, const CUgraphExec *out, CUgraph source,
                       uint64_t flags)
{
    struct cw_step step = {.op.device = CW_NO_DEVICE};
    cw_allocates(&step, CW_MEMORY_GRAPH_EXEC, out, 0);
    cw_needs(&step.op, CW_MEMORY_GRAPH, CW_ADDRESS(source));
    step.op.refusal.may_be_probe = true;
    int status = cw_perform(entry, &step, 1);
    if (status)
        return status;
    struct cw_graph graph = cw_graph_read(source, NULL, cw_is_subscribed(CW_OP_LAUNCH));
    graph.on_device = flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    cw_graph_add(*out, &graph, source);
    return status;
}

#define OLD_INSTANTIATE                                                             \
    (CUgraphExec *, out), (CUgraph, graph), (CUgraphNode *, failed), (char *, log), \
        (size_t, log_size)

CW_CUSTOM_HOOK_LOOSE(cuGraphInstantiate, OLD_INSTANTIATE)
{
    return instantiate(entry, a->out, a->graph, 0);
}

CW_CUSTOM_HOOK_LOOSE(cuGraphInstantiate_v2, OLD_INSTANTIATE)
{
    return instantiate(entry, a->out, a->graph, 0);
}

CW_CUSTOM_HOOK(cuGraphInstantiateWithFlags, (CUgraphExec *, out), (CUgraph, graph),
               (unsigned long long, flags))
{
    return instantiate(entry, a->out, a->graph, a->flags);
}

CW_CUSTOM_HOOK(cuGraphInstantiateWithParams, (CUgraphExec *, out), (CUgraph, graph),
               (CUDA_GRAPH_INSTANTIATE_PARAMS *, parameters))
{
    return instantiate(entry, a->out, a->graph, a->parameters ? a->parameters->flags : 0);
}

static void destroys(struct cw_op *op, CUgraphExec exec)
{
    if (cw_process_is_watched())
        cw_graph_forget(exec);
    cw_frees(op, CW_MEMORY_GRAPH_EXEC, 0, CW_ADDRESS(exec));
}

CW_HOOK(cudaGraphExecDestroy, (cudaGraphExec_t, exec))
{
    destroys(op, a->exec);
}

CW_HOOK(cuGraphExecDestroy, (CUgraphExec, exec))
{
    destroys(op, a->exec);
}

/* The whole launch is one point in its stream: its waits come first, and its records last. */
static int phase(const struct cw_op *op)
{
    if (op->kind != CW_OP_ORDER)
        return 1;
    return op->order.what == CW_AWAIT ? 0 : 2;
}

static void as_part(struct cw_step *step, const struct cw_graph *graph, const struct cw_node *node)
{
    struct cw_op *op = &step->op;
    *step = node->step;
    op->item = (uint32_t)(node - graph->nodes) + 1;
    if (!cw_op_is_move(op))
        return;
    op->move.unordered = node->unordered;
    op->move.among_kernels = graph->kernels;
    op->refusal.may_be_probe = true; /* the launch answers for a refusal */
    /* A host node can tell the program that the work is done, and its start is not seen. */
    op->joins_all = graph->calls_host;
}

static size_t list_steps(const struct cw_graph *graph, struct cw_step *steps)
{
    size_t count = 0;
    for (int wanted = 0; wanted < 3; wanted++) {
        for (const struct cw_node *node = graph->nodes; node < graph->nodes + graph->node_count;
             node++) {
            if (!node->disabled && phase(&node->step.op) == wanted)
                as_part(&steps[count++], graph, node);
        }
    }
    cw_find_conflict(steps, count);
    return count;
}

/* An executable graph serves as an event too, since its launches and uploads wait for each other.
 */
CW_CUSTOM_HOOK(cuGraphLaunch, (CUgraphExec, exec), (CUstream, stream))
{
    struct cw_graph *graph = cw_graph_find(a->exec);
    struct cw_step few[2] = {0};
    struct cw_step *many =
        graph && graph->node_count ? calloc(graph->node_count + 2, sizeof *many) : NULL;
    struct cw_step *steps = many ? many : few;
    struct cw_op *op = &steps->op;
    *op = (struct cw_op){.kind = CW_OP_LAUNCH,
                         .memory = CW_MEMORY_GRAPH_EXEC,
                         .address = CW_ADDRESS(a->exec),
                         .refusal.is_finding = many != NULL,
                         .launch.count = 1};
    if (graph)
        op->launch = (struct cw_launch_op){.count = graph->kernels,
                                           .graph = graph,
                                           .calls = graph->calls,
                                           .call_count = graph->call_count};
    cw_on_stream(op, a->stream);
    cw_needs(op, CW_MEMORY_GRAPH_EXEC, op->address);
    size_t count = 1 + (many ? list_steps(graph, steps + 1) : 0);
    cw_orders(&steps[count++].op, CW_RECORD, op->address, CW_PLAIN_WORK);
    int status = cw_perform(entry, steps, count);
    free(many);
    return status;
}

CW_CUSTOM_HOOK(cuGraphUpload, (CUgraphExec, exec), (CUstream, stream))
{
    struct cw_step steps[2] = {0};
    cw_orders(&steps[0].op, CW_AWAIT, CW_ADDRESS(a->exec), CW_PLAIN_WORK);
    cw_orders(&steps[1].op, CW_RECORD, CW_ADDRESS(a->exec), CW_PLAIN_WORK);
    cw_on_stream(&steps->op, a->stream);
    return cw_perform(entry, steps, 2);
}
