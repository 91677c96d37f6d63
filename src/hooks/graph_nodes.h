/* What an executable graph does to memory at each launch, read from the driver's own graph. So
 * captured and hand-built graphs are alike. */
#pragma once

#include "hooks/hook.h"

struct cw_node {
    CUgraphNode handle;
    CUgraphNode root; /* the node of the outermost graph that it is in, or itself */
    bool disabled, pinned;
    uint64_t beside; /* a bit for each earlier node of the list that no path leads from */
    struct cw_step step;
};

struct cw_nodes {
    struct cw_node *list; /* in an order that they could run in; kernels are only counted */
    size_t count, capacity;
    uint64_t kernels;
    bool incomplete, calls_host;
};

/* Appends the graph's nodes. `root` is NULL unless it is a child graph. */
void cw_nodes_read(struct cw_nodes *nodes, CUgraph graph, CUgraphNode root);
/* Ties the nodes that are new, or changed, to the blocks that they touch. */
void cw_nodes_pin(struct cw_nodes *nodes);

void cw_node_copies(struct cw_step *step, const CUDA_MEMCPY3D *copy);
void cw_node_fills(struct cw_step *step, const CUDA_MEMSET_NODE_PARAMS *fill);
/* Returns false for a type of node that touches no memory by itself. */
bool cw_node_from_parameters(struct cw_step *step, const CUgraphNodeParams *parameters);
