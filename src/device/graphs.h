/* The one table of executable graphs, and the stream captures under way. CUDA lets one thread at a
 * time use an executable graph, so only the table needs a lock. Call these with none held. */
#pragma once

#include <cuda.h>

#include "model/table.h"
#include "process/pipeline.h"

struct cw_node {
    CUgraphNode handle;
    CUgraphNode root;        /* the node of the outermost graph that it is in, or itself */
    CUgraphNode source_root; /* that, in the graph that it was last updated from */
    bool disabled, pinned;
    uint64_t unordered; /* a bit for each earlier node of the list that no path leads from */
    struct cw_step step;
};

struct cw_kernel_node {
    CUgraphNode handle, root;
    CUgraphNode source, source_root; /* the same two, in the graph that it was last updated from */
    const struct cw_kernel *kernel;  /* also while the node is disabled */
};

struct cw_graph {
    CUgraphExec handle;
    /* Those that touch memory or events, in an order that they could run in. */
    struct cw_node *nodes;
    size_t node_count, node_capacity;
    /* Two lists side by side, kept only if a checker wanted launches when the graph was made. */
    bool lists_kernels;
    struct cw_kernel_node *kernel_nodes;
    struct cw_kernel_call *calls;
    size_t call_count, call_capacity;
    uint64_t kernels; /* with the nodes that could do as much as one */
    bool incomplete, calls_host;
    bool on_device;                 /* kernels can launch it, unseen */
    struct cw_graph_checks *checks; /* of its kernels' accesses */
    UT_hash_handle hh;
};

/* What CUDA has just put into an executable graph: all of `source`, or the child graph `source` at
 * the node `root`, or `kernel` at the kernel node with this `index`, or new parameters at `node`.
 */
struct cw_graph_change {
    CUgraph source;
    CUgraphNode root;
    const CUDA_KERNEL_NODE_PARAMS *kernel;
    size_t index;
    const struct cw_node *node;
    bool is_first; /* the graph was made from `source` */
};

static inline bool cw_changes_kernel(const struct cw_graph_change *change,
                                     const struct cw_graph *graph, size_t index)
{
    if (!change->source)
        return change->kernel && index == change->index;
    return !change->root || graph->kernel_nodes[index].root == change->root;
}

static inline bool cw_changes_node(const struct cw_graph_change *change, const struct cw_node *node)
{
    return change->source ? !change->root || node->root == change->root : node == change->node;
}

/* Takes over the lists of `graph`. */
void cw_graph_add(CUgraphExec handle, struct cw_graph *graph, CUgraph source);
/* Tells the checkers. */
void cw_graph_changed(struct cw_graph *graph, const struct cw_graph_change *change);
struct cw_graph *cw_graph_find(CUgraphExec handle);
void cw_graph_forget(CUgraphExec handle);
/* Frees the lists of a graph that is not in the table. */
void cw_graph_clear(struct cw_graph *graph);
/* Ties the nodes that are new, or changed, to the blocks that they touch. */
void cw_graph_pin(struct cw_graph *graph);

/* Around a call that begins a capture. One into a given graph makes no new graph at its end. */
void cw_capture_beginning(void);
void cw_capture_begun(bool accepted, uint64_t stream, bool into_given_graph);
/* Returns whether the capture made a new graph. */
bool cw_capture_ended(uint64_t stream);

/* The oldest form of a kernel node's parameters ends before `kern`, and always has `func`. */
#define CW_FUNCTION_OF(parameters) \
    ((parameters)->func ? (parameters)->func : (CUfunction)(parameters)->kern)
