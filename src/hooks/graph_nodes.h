/* What an executable graph does at each launch, read from the driver's own graph. So captured and
 * hand-built graphs are alike. */
#pragma once

#include "device/graphs.h"
#include "hooks/hook.h"

/* `root` is NULL unless `source` is a child graph. */
struct cw_graph cw_graph_read(CUgraph source, CUgraphNode root, bool lists_kernels);

void cw_node_copies(struct cw_step *step, const CUDA_MEMCPY3D *copy);
void cw_node_fills(struct cw_step *step, const CUDA_MEMSET_NODE_PARAMS *fill);
/* Returns false for a type of node that touches no memory by itself. */
bool cw_node_from_parameters(struct cw_step *step, const CUgraphNodeParams *parameters);
/* Gives the kernel node at `index` of the graph's lists its kernel and arguments. */
void cw_node_set_kernel(struct cw_graph *graph, size_t index, CUfunction function, void **values,
                        void **extra);
