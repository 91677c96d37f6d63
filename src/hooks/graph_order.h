#pragma once

#include <cuda.h>
#include <stddef.h>

/* The graph's nodes, each after those that it depends on; NULL on failure. The caller frees them.
 */
CUgraphNode *cw_graph_in_order(CUgraph graph, size_t *count);
