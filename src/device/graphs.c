#include "device/graphs.h"

#include <stdlib.h>
#include <utlist.h>

#include "device/contexts.h"
#include "process/checker.h"
#include "process/process.h"

struct capture {
    struct cw_stream_key stream;
    bool into_given_graph;
    struct capture *next;
};

static struct cw_graph *graphs;
static struct capture *captures;

void cw_graph_clear(struct cw_graph *graph)
{
    for (size_t i = 0; i < graph->call_count; i++)
        free(graph->calls[i].pointers);
    free(graph->calls);
    free(graph->kernel_nodes);
    free(graph->nodes);
}

void cw_graph_add(CUgraphExec handle, struct cw_graph *graph, CUgraph source)
{
    struct cw_graph *kept = malloc(sizeof *kept);
    cw_graph_forget(handle);
    if (!kept) {
        cw_graph_clear(graph);
        return;
    }
    *kept = *graph;
    kept->handle = handle;
    cw_graph_pin(kept);
    cw_lock();
    HASH_ADD_PTR(graphs, handle, kept);
    cw_unlock();
    cw_graph_changed(kept, &(struct cw_graph_change){.source = source, .is_first = true});
}

void cw_graph_changed(struct cw_graph *graph, const struct cw_graph_change *change)
{
    CW_TELL_CHECKERS(graph_changed, graph, change);
}

struct cw_graph *cw_graph_find(CUgraphExec handle)
{
    struct cw_graph *graph;
    cw_lock();
    HASH_FIND_PTR(graphs, &handle, graph);
    cw_unlock();
    return graph;
}

void cw_graph_forget(CUgraphExec handle)
{
    struct cw_graph *graph = cw_graph_find(handle);
    if (!graph)
        return;
    cw_lock();
    HASH_DEL(graphs, graph);
    cw_order_apply(&cw_process.model.order,
                   &(struct cw_op){.address = (uint64_t)handle, .order.what = CW_DROP_EVENT});
    cw_unlock();
    CW_TELL_CHECKERS(graph_ended, graph);
    cw_graph_clear(graph);
    free(graph);
}

static bool allocates_for(const struct cw_graph *graph, const struct cw_move_op *move)
{
    for (const struct cw_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        const struct cw_op *op = &node->step.op;
        if (op->kind == CW_OP_ALLOC && (move->to.region.address - op->address <= op->bytes ||
                                        move->from.region.address - op->address <= op->bytes))
            return true;
    }
    return false;
}

/* Kernels' arguments are looked at before the model has begun the graph's own blocks. Whatever was
 * freed at those addresses is not what the arguments mean. */
static void forget_freed_under(const struct cw_op *allocation)
{
    struct cw_registry *registry = &cw_process.model.registry;
    uint64_t end = allocation->address + allocation->bytes + 1;
    struct cw_block *block;
    for (uint64_t at = allocation->address;
         (block = cw_registry_first_in(registry, CW_SPACE_ADDRESS, at, end));) {
        at = block->address + cw_at_least_one(block->bytes);
        if (block->life == CW_FREED && !block->chunk && !(block->flags & CW_BLOCK_FROM_GRAPH))
            cw_registry_forget(registry, block);
    }
}

void cw_graph_pin(struct cw_graph *graph)
{
    bool allocates = false;
    for (size_t i = 0; i < graph->node_count; i++)
        allocates |= graph->nodes[i].step.op.kind == CW_OP_ALLOC;
    for (struct cw_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        struct cw_op *op = &node->step.op;
        if (node->pinned)
            continue;
        node->pinned = true;
        if (cw_op_is_move(op)) {
            node->step.checked_late = allocates && allocates_for(graph, &op->move);
            /* CUDA accepted the node, and may have rewritten its memory types since. */
            op->move.kind_stated = false;
        }
        cw_lock();
        if (cw_op_is_move(op))
            cw_model_pin(&cw_process.model, op);
        else if (op->kind == CW_OP_ALLOC && graph->call_count)
            forget_freed_under(op);
        cw_unlock();
    }
}

void cw_capture_beginning(void)
{
    cw_count_captures(1);
    cw_contexts_let_waits_start();
}

void cw_capture_begun(bool accepted, uint64_t stream, bool into_given_graph)
{
    struct capture *capture = accepted ? malloc(sizeof *capture) : NULL;
    if (!accepted)
        cw_count_captures(-1);
    if (!capture)
        return;
    *capture = (struct capture){cw_stream_key(stream), into_given_graph, NULL};
    cw_lock();
    LL_PREPEND(captures, capture);
    cw_unlock();
}

bool cw_capture_ended(uint64_t stream)
{
    struct cw_stream_key key = cw_stream_key(stream);
    cw_lock();
    struct capture **link = &captures;
    while (*link && !cw_same_stream((*link)->stream, key))
        link = &(*link)->next;
    struct capture *capture = *link;
    if (capture)
        *link = capture->next;
    cw_unlock();
    if (capture)
        cw_count_captures(-1);
    bool made_graph = capture && !capture->into_given_graph;
    free(capture);
    return made_graph;
}
