/* Kernels of a graph, against each other and its other nodes, where no path leads between them. A
 * child graph counts as one node. */
#include <stdlib.h>
#include <utlist.h>

#include "checks/kernels/graphs.h"
#include "device/graph_order.h"
#include "process/process.h"

enum {
    NODES_MAX = 4096,
    CONFLICTS_MAX = 256,
    AT_ONCE = 64 /* nodes whose descendants are found in one walk: a bit for each */
};

struct access {
    size_t place; /* of its node, in an order that the nodes could run in */
    struct cw_party party;
};

struct search {
    struct cw_graph *graph;
    CUgraphNode *handles;
    size_t node_count;
    struct access *accesses;
    size_t count;
    unsigned found[2]; /* likely conflicts, and unlikely ones */
    bool signals;
};

static void add(struct search *search, CUgraphNode root, struct cw_party party)
{
    size_t place = 0;
    while (place < search->node_count && search->handles[place] != root)
        place++;
    if (place < search->node_count)
        search->accesses[search->count++] = (struct access){place, party};
}

static void add_region(struct search *search, const struct cw_node *node,
                       const struct cw_region *region, enum cw_action action)
{
    struct cw_party party = {.side.action = action};
    const struct cw_move_op *move = &node->step.op.move;
    if (region->address && move->to.region.place != CW_IN_ARRAY &&
        move->from.region.place != CW_IN_ARRAY && !cw_extent_is_empty(move->extent) &&
        cw_region_span(region, move->extent, &party.span))
        add(search, node->source_root, party);
}

/* That of the latest alloc node up to `node`; addresses can be used twice. */
static uint64_t bytes_allocated(const struct cw_graph *graph, const struct cw_node *node)
{
    uint64_t bytes = 1;
    for (const struct cw_node *other = graph->nodes; other <= node; other++) {
        if (other->step.op.kind == CW_OP_ALLOC && other->step.op.address == node->step.op.address)
            bytes = other->step.op.bytes;
    }
    return bytes;
}

static bool list_accesses(struct search *search)
{
    const struct cw_graph *graph = search->graph;
    size_t most = 2 * graph->node_count + 1;
    for (size_t i = 0; i < graph->call_count; i++)
        most += graph->calls[i].run ? graph->calls[i].run->origin_count : 0;
    if (!(search->accesses = calloc(most, sizeof *search->accesses)))
        return false;
    search->signals = graph->kernels != graph->call_count;
    for (size_t i = 0; i < graph->call_count; i++) {
        struct cw_run *run = graph->calls[i].run;
        search->signals |= !run || run->twin->signals;
        for (unsigned origin = 0; run && origin < run->origin_count; origin++) {
            if (cw_origin_may_race(&run->origins[origin]))
                add(search, graph->kernel_nodes[i].source_root,
                    cw_party_of(run, cw_use_of(run, origin), &run->launch));
        }
    }
    for (const struct cw_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        const struct cw_op *op = &node->step.op;
        if (op->kind == CW_OP_COPY || op->kind == CW_OP_FILL) {
            add_region(search, node, &op->move.to.region, CW_WRITES);
            add_region(search, node, &op->move.from.region, CW_READS);
        } else if (op->kind == CW_OP_ALLOC || op->kind == CW_OP_FREE) {
            add(search, node->source_root,
                (struct cw_party){.span = cw_span_of(op->address, bytes_allocated(graph, node)),
                                  .side.action =
                                      op->kind == CW_OP_ALLOC ? CW_ALLOCATES : CW_FREES});
        }
    }
    return true;
}

static void compare(struct search *search, const struct cw_party *first,
                    const struct cw_party *second)
{
    const struct cw_party *kernel =
        !first->run || (first->use.loaded && second->run) ? second : first;
    if (!kernel->run || first->span.first >= second->span.end ||
        second->span.first >= first->span.end)
        return;
    struct cw_conflict conflict = {*first,
                                   *second,
                                   kernel->run->origins[kernel->use.origin].block,
                                   .last_serial = UINT64_MAX,
                                   .may_be_ordered = search->signals,
                                   .in_graph = true};
    unsigned *found = &search->found[cw_is_unlikely(&conflict)];
    struct cw_conflict *copy =
        *found < CONFLICTS_MAX && cw_may_conflict(&conflict) ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return;
    *copy = conflict;
    cw_lock();
    DL_APPEND(search->graph->checks->conflicts, copy);
    cw_unlock();
    ++*found;
}

/* `reached` has for each node a bit for those from `base` on that lead to it. */
static void compare_from(struct search *search, size_t base, const uint64_t *reached)
{
    const struct access *end = search->accesses + search->count;
    for (const struct access *first = search->accesses; first < end; first++) {
        for (const struct access *second = search->accesses;
             first->place - base < AT_ONCE && second < end; second++) {
            if (second->place > first->place &&
                !(reached[second->place] >> (first->place - base) & 1))
                compare(search, &first->party, &second->party);
        }
    }
}

void cw_graph_races_find(struct cw_graph *graph, CUgraph source)
{
    struct search search = {.graph = graph};
    search.handles = cw_graph_in_order(source, &search.node_count);
    size_t count = search.node_count;
    uint64_t *reached = search.handles && count <= NODES_MAX && list_accesses(&search)
                            ? malloc((count + 1) * sizeof *reached)
                            : NULL;
    for (size_t base = 0; reached && base < count; base += AT_ONCE) {
        for (size_t i = 0; i < count; i++)
            reached[i] = i - base < AT_ONCE ? UINT64_C(1) << (i - base) : 0;
        if (cw_graph_inherit(source, search.handles, count, reached))
            compare_from(&search, base, reached);
    }
    free(reached);
    free(search.accesses);
    free(search.handles);
}

static void stamp(struct cw_party *party, const struct cw_op *launch)
{
    party->side.call = launch->call;
    party->side.stack = launch->stack;
    party->side.stream = launch->stream;
    party->moment = cw_order_latest(&cw_process.model.order, launch->lane);
}

static void drop(struct cw_graph *graph, struct cw_conflict *conflict)
{
    DL_DELETE(graph->checks->conflicts, conflict); /* NOLINT(clang-analyzer-*): a list of utlist */
    free(conflict);
}

/* Which copy or fill a party is, is not kept. So any of them stands for all. */
static bool may_be_disabled(const struct cw_graph *graph, const struct cw_party *party)
{
    bool found = false;
    for (size_t i = 0; !party->run && i < graph->node_count; i++)
        found |= graph->nodes[i].disabled;
    for (size_t i = 0; party->run && i < graph->call_count; i++)
        found |= graph->calls[i].run == party->run && !graph->calls[i].kernel;
    return found;
}

void cw_graph_races_queue(struct cw_graph *graph, const struct cw_op *launch)
{
    if (!graph->checks || !graph->checks->conflicts)
        return;
    struct cw_conflict *conflict, *next;
    DL_FOREACH_SAFE (graph->checks->conflicts, conflict, next) {
        if (may_be_disabled(graph, &conflict->first) || may_be_disabled(graph, &conflict->second))
            continue;
        stamp(&conflict->first, launch);
        stamp(&conflict->second, launch);
        conflict->range = launch->range;
        cw_conflict_add(conflict);
        drop(graph, conflict);
    }
}

static bool is_changed(const struct cw_graph *graph, const struct cw_graph_change *change,
                       const struct cw_party *party)
{
    if (!change || change->source)
        return true;
    if (change->node)
        return !party->run && cw_op_is_move(&change->node->step.op);
    return party->run && party->run == graph->calls[change->index].run;
}

void cw_graph_races_drop(struct cw_graph *graph, const struct cw_graph_change *change)
{
    struct cw_conflict *conflict, *next;
    DL_FOREACH_SAFE (graph->checks->conflicts, conflict, next) {
        if (is_changed(graph, change, &conflict->first) ||
            is_changed(graph, change, &conflict->second))
            drop(graph, conflict);
    }
}
