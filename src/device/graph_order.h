#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

/* The graph's nodes, each after those that it depends on; NULL on failure. The caller frees them.
 */
CUgraphNode *cw_graph_in_order(CUgraph graph, size_t *count);

/* `marks` has some bits for each node of that list. Adds to each node's those of all the nodes that
 * it comes after; false if the edges are not to be had. */
bool cw_graph_inherit(CUgraph graph, const CUgraphNode *handles, size_t count, uint64_t *marks);
/* Whether the nodes, as cw_graph_in_order lists them, can only run one after the other. */
bool cw_graph_is_chain(CUgraph graph, const CUgraphNode *handles, size_t count);
