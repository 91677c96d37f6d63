/* Executable graphs: their nodes are read when one is made, follow its updates, and become the
 * steps of each launch. */
#include <stdlib.h>

#include "hooks/graph_nodes.h"
#include "hooks/ops.h"
#include "hooks/rivals.h"
#include "process/findings.h"
#include "process/process.h"

struct exec {
    CUgraphExec handle;
    struct cw_nodes nodes;
    UT_hash_handle hh;
};

/* The lock is over the table only: CUDA lets one thread at a time use an executable graph. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct exec *execs;

static struct exec *find(CUgraphExec handle, bool remove)
{
    struct exec *exec;
    pthread_mutex_lock(&lock);
    HASH_FIND_PTR(execs, &handle, exec);
    if (exec && remove)
        HASH_DEL(execs, exec);
    pthread_mutex_unlock(&lock);
    return exec;
}

static void forget(CUgraphExec handle)
{
    struct exec *exec = find(handle, true);
    if (!exec)
        return;
    cw_lock();
    cw_order_drop_event(&cw_process.model.order, CW_ADDRESS(handle));
    cw_unlock();
    free(exec->nodes.list);
    free(exec);
}

static struct cw_nodes read_graph(CUgraph graph, CUgraphNode root)
{
    struct cw_nodes nodes = {0};
    cw_nodes_read(&nodes, graph, root);
    if (nodes.incomplete)
        cw_note(false,
                "some nodes of a graph could not be read, and are neither checked nor counted");
    return nodes;
}

static int instantiate(const struct cw_entry *entry, const CUgraphExec *out, CUgraph graph)
{
    struct cw_step step = {.op.device = CW_NO_DEVICE};
    cw_allocates(&step, CW_MEMORY_GRAPH_EXEC, out, 0);
    cw_needs(&step.op, CW_MEMORY_GRAPH, CW_ADDRESS(graph));
    step.op.may_be_probe = true;
    int status = cw_perform(entry, &step, 1);
    struct exec *exec = status ? NULL : calloc(1, sizeof *exec);
    if (!exec)
        return status;
    forget(*out);
    exec->handle = *out;
    exec->nodes = read_graph(graph, NULL);
    cw_nodes_pin(&exec->nodes);
    pthread_mutex_lock(&lock);
    HASH_ADD_PTR(execs, handle, exec);
    pthread_mutex_unlock(&lock);
    return status;
}

#define OLD_INSTANTIATE                                                             \
    (CUgraphExec *, out), (CUgraph, graph), (CUgraphNode *, failed), (char *, log), \
        (size_t, log_size)

CW_CUSTOM_HOOK_LOOSE(cuGraphInstantiate, OLD_INSTANTIATE)
{
    return instantiate(entry, a->out, a->graph);
}

CW_CUSTOM_HOOK_LOOSE(cuGraphInstantiate_v2, OLD_INSTANTIATE)
{
    return instantiate(entry, a->out, a->graph);
}

CW_CUSTOM_HOOK(cuGraphInstantiateWithFlags, (CUgraphExec *, out), (CUgraph, graph),
               (unsigned long long, flags))
{
    return instantiate(entry, a->out, a->graph);
}

CW_CUSTOM_HOOK(cuGraphInstantiateWithParams, (CUgraphExec *, out), (CUgraph, graph),
               (CUDA_GRAPH_INSTANTIATE_PARAMS *, parameters))
{
    return instantiate(entry, a->out, a->graph);
}

static void destroys(struct cw_op *op, CUgraphExec exec)
{
    if (cw_process.watching)
        forget(exec);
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
static int phase(const struct cw_step *step)
{
    return step->await ? 0 : 1 + (step->record != 0);
}

static void as_part(struct cw_step *step, const struct cw_nodes *nodes, const struct cw_node *node)
{
    *step = node->step;
    step->beside = node->beside;
    step->op.item = (uint32_t)(node - nodes->list) + 1;
    step->op.among_kernels = nodes->kernels;
    if (step->op.kind != CW_OP_COPY && step->op.kind != CW_OP_FILL)
        return;
    step->op.may_be_probe = true; /* the launch answers for a refusal */
    /* A host node can tell the program that the work is done, and its start is not seen. */
    step->op.joins_all = nodes->calls_host;
}

static size_t list_steps(const struct cw_nodes *nodes, struct cw_step *steps)
{
    size_t count = 0;
    for (int wanted = 0; wanted < 3; wanted++) {
        for (const struct cw_node *node = nodes->list; node < nodes->list + nodes->count; node++) {
            if (!node->disabled && phase(&node->step) == wanted)
                as_part(&steps[count++], nodes, node);
        }
    }
    cw_find_rivals(steps, count);
    return count;
}

CW_CUSTOM_HOOK(cuGraphLaunch, (CUgraphExec, exec), (CUstream, stream))
{
    const struct exec *exec = find(a->exec, false);
    struct cw_step alone;
    struct cw_step *steps =
        exec && exec->nodes.count ? calloc(exec->nodes.count + 2, sizeof *steps) : NULL;
    struct cw_step *first = steps ? steps : &alone;
    *first = (struct cw_step){.op = {.kind = CW_OP_USE, .address = CW_ADDRESS(a->exec)},
                              .kernels = exec ? exec->nodes.kernels : 1};
    first->op.must_succeed = steps != NULL;
    cw_on_stream(&first->op, a->stream);
    cw_needs(&first->op, CW_MEMORY_GRAPH_EXEC, CW_ADDRESS(a->exec));
    size_t count = 1;
    if (steps) {
        count += list_steps(&exec->nodes, steps + 1);
        /* A launch waits for the graph's last one, on whichever stream that was. */
        first->await = steps[count++].record = CW_ADDRESS(a->exec);
    }
    int status = cw_perform(entry, first, count);
    free(steps);
    return status;
}

/* Later updates still name the nodes of the graph that the executable one was made from. */
static void replace_nodes(struct cw_nodes *nodes, CUgraph graph, CUgraphNode root)
{
    struct cw_nodes fresh = read_graph(graph, root);
    size_t next = 0;
    for (struct cw_node *node = nodes->list; node < nodes->list + nodes->count; node++) {
        if (root && node->root != root)
            continue;
        /* The new nodes may be listed in another order than the old. */
        node->beside = !root && next < fresh.count ? fresh.list[next].beside : 0;
        node->step = next < fresh.count ? fresh.list[next++].step : (struct cw_step){0};
        node->pinned = false;
    }
    free(fresh.list);
    cw_nodes_pin(nodes);
}

static int update(const struct cw_entry *entry, CUgraphExec handle, CUgraph graph, CUgraphNode root)
{
    int status = cw_forward(entry);
    struct exec *exec = status ? NULL : find(handle, false);
    if (exec)
        replace_nodes(&exec->nodes, graph, root);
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

static struct cw_node *find_node(struct exec *exec, CUgraphNode handle)
{
    for (size_t i = 0; exec && i < exec->nodes.count; i++) {
        if (exec->nodes.list[i].handle == handle)
            return &exec->nodes.list[i];
    }
    return NULL;
}

static int set_node(const struct cw_entry *entry, CUgraphExec handle, CUgraphNode node_handle,
                    struct cw_step *step)
{
    struct cw_step building = *step;
    building.builds_node = true;
    building.op.may_be_probe = true; /* programs try an update, and build anew if it is refused */
    int status = step->op.kind ? cw_perform(entry, &building, 1) : cw_forward(entry);
    if (status)
        return status;
    struct exec *exec = find(handle, false);
    struct cw_node *node = find_node(exec, node_handle);
    if (node) {
        node->step = *step;
        node->pinned = false;
        cw_nodes_pin(&exec->nodes);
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
    return set_node(entry, a->exec, a->node, &(struct cw_step){.record = CW_ADDRESS(a->event)});
}

CW_CUSTOM_HOOK(cuGraphExecEventWaitNodeSetEvent, (CUgraphExec, exec), (CUgraphNode, node),
               (CUevent, event))
{
    return set_node(entry, a->exec, a->node, &(struct cw_step){.await = CW_ADDRESS(a->event)});
}

CW_CUSTOM_HOOK(cuGraphExecNodeSetParams, (CUgraphExec, exec), (CUgraphNode, node),
               (CUgraphNodeParams *, parameters))
{
    struct cw_step step;
    if (a->parameters && a->parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return update(entry, a->exec, a->parameters->graph.graph, a->node);
    if (a->parameters && cw_node_from_parameters(&step, a->parameters))
        return set_node(entry, a->exec, a->node, &step);
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuGraphNodeSetEnabled, (CUgraphExec, exec), (CUgraphNode, node), (unsigned, enabled))
{
    int status = cw_forward(entry);
    struct cw_node *node = status ? NULL : find_node(find(a->exec, false), a->node);
    if (node)
        node->disabled = !a->enabled;
    return status;
}
