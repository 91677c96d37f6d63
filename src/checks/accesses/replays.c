/* A graph that is replayed after one of its tensors has died. The cache soon gives the address to
 * another tensor, so each graph is tied to the tensors that it was built on. */
#include <stdlib.h>

#include "checks/leaks/tensor_sites.h"
#include "device/graphs.h"
#include "device/kernels.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"

struct held_tensor {
    uint64_t serial;
    struct cw_block_facts facts;
    unsigned references;
    UT_hash_handle hh;
};

/* One pointer of one node. */
struct tie {
    struct held_tensor *tensor;
    uint64_t address;
    const char *kernel; /* NULL for a copy or fill */
    uint32_t argument;
    bool certain;
    size_t node; /* among the graph's kernels, or else its other nodes */
};

struct tied_graph {
    uint64_t handle;
    uint64_t deaths; /* at the last launch that found all of its tensors live */
    struct tie *ties;
    size_t count, room;
    UT_hash_handle hh;
};

static struct cw_registry *const registry = &cw_process.model.registry;

/* Under the model's lock. */
static struct held_tensor *tensors;
static struct tied_graph *graphs;
static uint64_t deaths = 1;

/* The graph that the thread has just made. Its nodes are read only after that call, so it is tied
 * at the thread's next launch or tensor. */
static _Thread_local uint64_t untied;

static struct cw_block *tensor_at(uint64_t address)
{
    struct cw_block *piece = cw_registry_piece(
        registry, cw_registry_holding(registry, CW_SPACE_ADDRESS, address), address);
    return piece && cw_memory_is_tensor(piece->kind) ? piece : NULL;
}

static struct held_tensor *hold(const struct cw_block *block)
{
    struct held_tensor *tensor;
    HASH_FIND(hh, tensors, &block->serial, sizeof block->serial, tensor);
    if (!tensor && (tensor = malloc(sizeof *tensor))) {
        *tensor = (struct held_tensor){.serial = block->serial, .facts = cw_facts_of(block)};
        HASH_ADD(hh, tensors, serial, sizeof tensor->serial, tensor);
    }
    if (tensor)
        tensor->references++;
    return tensor;
}

/* While a graph is being tied. */
struct tying {
    struct tied_graph *graph;
    uint64_t serial;    /* the last of a block, when the graph was made or changed */
    uint64_t just_died; /* the address of a tensor that was still live when the graph was made */
};

static void add_tie(const struct tying *tying, struct tie tie)
{
    struct tied_graph *graph = tying->graph;
    struct cw_block *block = tensor_at(tie.address);
    if (!block || block->serial > tying->serial ||
        (block->life == CW_FREED && !tie.certain && block->address != tying->just_died))
        return;
    if (graph->count == graph->room) {
        struct tie *ties = reallocarray(graph->ties, 2 * graph->room + 8, sizeof *ties);
        if (!ties)
            return;
        graph->ties = ties;
        graph->room = 2 * graph->room + 8;
    }
    if ((tie.tensor = hold(block)))
        graph->ties[graph->count++] = tie;
}

/* A struct's unused words hold whatever was on the stack, unless all of it is pointers. And the
 * start of one tensor is the end of the one before, of which a kernel may be given both ends, also
 * as a pair. */
static bool is_certain(const struct cw_kernel *kernel, const struct cw_kernel_call *call,
                       const struct cw_pointer *pointer)
{
    const struct cw_block *before = tensor_at(pointer->address - 1);
    bool may_be_end = false;
    uint32_t pointer_bytes = 0;
    for (const struct cw_pointer *other = call->pointers;
         other < call->pointers + call->pointer_count; other++) {
        pointer_bytes += other->argument == pointer->argument ? sizeof other->address : 0;
        may_be_end |=
            before && cw_block_end(before) == pointer->address && other->address == before->address;
    }
    for (unsigned i = 0; pointer->in_struct && i < kernel->count; i++) {
        if (kernel->parameters[i].index == pointer->argument)
            return kernel->parameters[i].size == pointer_bytes &&
                   !(may_be_end && pointer_bytes == 2 * sizeof pointer->address);
    }
    return !may_be_end;
}

/* Those that the change concerns, or with NULL all. */
static void tie_nodes(const struct tying *tying, const struct cw_graph *graph,
                      const struct cw_graph_change *change)
{
    for (size_t node = 0; node < graph->call_count; node++) {
        const struct cw_kernel_call *call = &graph->calls[node];
        const struct cw_kernel *kernel = graph->kernel_nodes[node].kernel;
        if (!kernel || (change && !cw_changes_kernel(change, graph, node)))
            continue;
        for (unsigned i = 0; i < call->pointer_count; i++) {
            const struct cw_pointer *pointer = &call->pointers[i];
            if (tensor_at(pointer->address))
                add_tie(tying,
                        (struct tie){NULL, pointer->address, kernel->symbol, pointer->argument,
                                     is_certain(kernel, call, pointer), node});
        }
    }
    for (size_t node = 0; node < graph->node_count; node++) {
        const struct cw_op *op = &graph->nodes[node].step.op;
        if (!cw_op_is_move(op) || (change && !cw_changes_node(change, &graph->nodes[node])))
            continue;
        add_tie(tying,
                (struct tie){.address = op->move.to.region.address, .certain = true, .node = node});
        add_tie(tying, (struct tie){
                           .address = op->move.from.region.address, .certain = true, .node = node});
    }
}

static struct tied_graph *tied(uint64_t handle)
{
    struct tied_graph *graph;
    HASH_FIND(hh, graphs, &handle, sizeof handle, graph);
    return graph;
}

static void tie_graph(uint64_t handle, uint64_t just_died)
{
    const struct cw_graph *nodes = handle ? cw_graph_find((CUgraphExec)handle) : NULL;
    untied = 0;
    cw_thread.lists_kernels = false;
    if (!nodes)
        return;
    cw_lock();
    const struct cw_block *exec = cw_registry_at(registry, CW_SPACE_HANDLE, handle);
    struct tied_graph *graph =
        exec && exec->life == CW_LIVE && !tied(handle) ? calloc(1, sizeof *graph) : NULL;
    if (graph) {
        graph->handle = handle;
        HASH_ADD(hh, graphs, handle, sizeof handle, graph);
        tie_nodes(&(struct tying){graph, exec->serial, just_died}, nodes, NULL);
    }
    cw_unlock();
}

/* NOLINTBEGIN(clang-analyzer-*): the analyzer cannot follow uthash's lists. */
static void release(struct held_tensor *tensor)
{
    if (--tensor->references)
        return;
    HASH_DEL(tensors, tensor);
    free(tensor);
}

static void untie(uint64_t handle)
{
    struct tied_graph *graph = tied(handle);
    if (!graph)
        return;
    for (struct tie *tie = graph->ties; tie < graph->ties + graph->count; tie++)
        release(tie->tensor);
    HASH_DEL(graphs, graph);
    free(graph->ties);
    free(graph);
}
/* NOLINTEND(clang-analyzer-*) */

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    const struct cw_op *op = &step->op;
    if (op->memory == CW_MEMORY_GRAPH_EXEC && effect->block)
        untie(op->address);
    if (op->kind != CW_OP_FREE || !tensors || !effect->block)
        return;
    struct held_tensor *tensor;
    HASH_FIND(hh, tensors, &effect->block, sizeof effect->block, tensor);
    if (!tensor)
        return;
    tensor->facts = cw_facts_of(cw_registry_at(registry, CW_SPACE_PIECE, op->address));
    deaths++;
}

static bool is_enabled(const struct tie *tie, const struct cw_graph *nodes)
{
    return tie->kernel ? nodes->calls[tie->node].kernel != NULL : !nodes->nodes[tie->node].disabled;
}

static const struct tie *find_stale(const struct cw_op *launch)
{
    struct tied_graph *graph = tied(launch->address);
    const struct tie *stale = NULL;
    bool any_died = false; /* also in a disabled node, which the program may enable again */
    if (!graph || !launch->launch.graph || graph->deaths == deaths)
        return NULL;
    for (const struct tie *tie = graph->ties; tie < graph->ties + graph->count; tie++) {
        if (!tie->tensor->facts.freed)
            continue;
        any_died = true;
        if ((!stale || tie->certain > stale->certain) && is_enabled(tie, launch->launch.graph))
            stale = tie;
    }
    if (!any_died)
        graph->deaths = deaths;
    return stale;
}

static void before(struct cw_step *steps, size_t count)
{
    const struct cw_op *op = &steps->op;
    if (untied)
        tie_graph(untied, 0);
    if (op->kind != CW_OP_LAUNCH || op->memory != CW_MEMORY_GRAPH_EXEC || op->excused)
        return;
    for (size_t i = 0; i < count; i++) {
        if (cw_step_is_judged(&steps[i]))
            return;
    }
    tie_graph(op->address, 0); /* another thread may have made it */
    struct cw_finding finding = {.call = op->call, .stack = op->stack, .range = op->range};
    cw_lock();
    const struct tie *stale = find_stale(op);
    if (stale) {
        const struct cw_block *next = tensor_at(stale->address);
        CW_FOUND(&finding, stale_replay, stale->argument,
                 cw_facts_of(next && next->life != CW_FREED ? next : NULL));
        finding.kernel = stale->kernel;
        finding.address = stale->address;
        finding.block = stale->tensor->facts;
        if (!stale->certain)
            cw_finding_doubt(&finding);
    }
    cw_unlock();
    if (stale && !cw_stack_manages_graphs(op->stack))
        cw_convict(steps, &finding);
}

static void after(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    if (op->kind != CW_OP_ALLOC || op->memory != CW_MEMORY_GRAPH_EXEC || op->outcome != CW_ACCEPTED)
        return;
    untied = op->address;
    cw_thread.lists_kernels = true;
}

static void graph_changed(struct cw_graph *nodes, const struct cw_graph_change *change)
{
    if (change->is_first)
        return;
    if (untied)
        tie_graph(untied, 0);
    tie_graph((uint64_t)nodes->handle, 0);
    cw_lock();
    struct tied_graph *graph = tied((uint64_t)nodes->handle);
    if (graph) {
        size_t kept = 0;
        for (const struct tie *tie = graph->ties; tie < graph->ties + graph->count; tie++) {
            if (tie->kernel ? cw_changes_kernel(change, nodes, tie->node)
                            : cw_changes_node(change, &nodes->nodes[tie->node]))
                release(tie->tensor);
            else
                graph->ties[kept++] = *tie;
        }
        graph->count = kept;
        graph->deaths = 0;
        tie_nodes(&(struct tying){graph, cw_process.model.last_serial, 0}, nodes, change);
    }
    cw_unlock();
}

static void see_tensor(const struct cw_op *op)
{
    if (untied)
        tie_graph(untied, op->kind == CW_OP_FREE ? op->address : 0);
}

static uint32_t start(void)
{
    return cw_process.options.tensors ? CW_OP_BIT(ALLOC) | CW_OP_BIT(FREE) | CW_PASSING_LAUNCHES
                                      : 0;
}

const struct cw_checker cw_replays_checker = {.start = start,
                                              .before = before,
                                              .applied = applied,
                                              .after = after,
                                              .graph_changed = graph_changed,
                                              .tensor = see_tensor};
