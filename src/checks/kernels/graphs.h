/* Twins in executable graphs. They replace the kernels of the executable graph alone, so the
 * program's own graph, and all that it can ask of that, stays as it is. */
#pragma once

#include "checks/kernels/conflicts.h"
#include "device/graphs.h"

struct cw_graph_checks {
    struct cw_slab *slab;
    bool needs_table, has_branches;
    bool has_changed; /* a kernel has, since its last launch */
    /* Between its nodes, to be queued at the next launch. Under the model's lock. */
    struct cw_conflict *conflicts;
};

/* With no lock held. */
void cw_graphs_changed(struct cw_graph *graph, const struct cw_graph_change *change, bool densely);
void cw_graphs_ended(struct cw_graph *graph);
void cw_graphs_before_launch(struct cw_graph *graph, CUstream stream);

/* graph_races.c. The first needs no lock, the others the model's. */
void cw_graph_races_find(struct cw_graph *graph, CUgraph source);
void cw_graph_races_queue(struct cw_graph *graph, const struct cw_op *launch);
/* Those that the change concerns, or with NULL all. */
void cw_graph_races_drop(struct cw_graph *graph, const struct cw_graph_change *change);
