// Graphs. An executable graph is a private clone.
#pragma once

#include "standin/driver/stream.h"

struct CUgraphNode_st {
    struct cw_object object;
    CUgraph graph;
    cw_work work;
    struct cw_node_list dependencies, dependents;
    uint64_t original; // the id of the node that this was cloned from
    bool disabled;
    CUgraphNode clone; // scratch, while cloning
    size_t waiting;    // scratch, while sorting
};

struct CUgraph_st {
    struct cw_object object;
    struct cw_node_list nodes;
    struct cw_graph_hold *holds;
    CUgraphExec exec; // the latest made from it, which may have ended
    bool is_private;  // it belongs to a child node or an executable graph
    bool is_capturing;
};

bool cw_list_has(struct cw_node_list list, CUgraphNode node);
int cw_list_add(struct cw_node_list *list, CUgraphNode node);
int cw_list_merge(struct cw_node_list *list, const CUgraphNode *nodes, size_t count);
void cw_list_clear(struct cw_node_list *list);

int cw_graph_new(CUgraph *graph);
int cw_graph_clone(CUgraph graph, bool is_private, CUgraph *clone);
void cw_graph_destroy(CUgraph graph);
bool cw_graph_owns_memory(CUgraph graph);
CUgraphNode cw_graph_find_clone(CUgraph clone, CUgraphNode original);
// Adds work that has been checked.
int cw_graph_add(CUgraph graph, const CUgraphNode *dependencies, size_t count, const cw_work *work,
                 CUgraphNode *node);
int cw_node_set_work(CUgraphNode node, const cw_work *work);

int cw_check_free_node(CUgraph graph, CUdeviceptr address);

// exec.c
CUgraphNode cw_exec_node(CUgraphExec exec, CUgraphNode original);
bool cw_can_update(const cw_work *old, const cw_work *fresh);

// user_object.c
int cw_holds_copy(CUgraph from, CUgraph to);
void cw_holds_release(CUgraph graph);
