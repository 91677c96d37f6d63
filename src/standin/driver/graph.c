// The structure of graphs: nodes and edges.
#include "standin/driver/graph.h"

bool cw_list_has(struct cw_node_list list, CUgraphNode node)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.nodes[i] == node)
            return true;
    return false;
}

int cw_list_add(struct cw_node_list *list, CUgraphNode node)
{
    if (!(list->count & (list->count - 1))) { // room doubles at each power of two
        CUgraphNode *grown =
            reallocarray(list->nodes, cw_at_least_one(2 * list->count), sizeof(CUgraphNode));
        ALLOCATED(grown);
        list->nodes = grown;
    }
    list->nodes[list->count++] = node;
    return CUDA_SUCCESS;
}

int cw_list_merge(struct cw_node_list *list, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!cw_list_has(*list, nodes[i]))
            TRY(cw_list_add(list, nodes[i]));
    return CUDA_SUCCESS;
}

void cw_list_clear(struct cw_node_list *list)
{
    free(list->nodes);
    *list = (struct cw_node_list){0};
}

static void list_remove(struct cw_node_list *list, CUgraphNode node)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->nodes[i] != node)
            list->nodes[kept++] = list->nodes[i];
    list->count = kept;
}

static int link_nodes(CUgraphNode from, CUgraphNode to)
{
    TRY(cw_list_add(&from->dependents, to));
    return cw_list_add(&to->dependencies, from);
}

static void unlink_nodes(CUgraphNode from, CUgraphNode to)
{
    list_remove(&from->dependents, to);
    list_remove(&to->dependencies, from);
}

static bool is_node_of(CUgraph graph, CUgraphNode node)
{
    return cw_is(node, CW_NODE) && node->graph == graph;
}

static void delete_node(CUgraphNode node)
{
    cw_work_release(&node->work);
    free(node->dependencies.nodes);
    free(node->dependents.nodes);
    cw_object_delete(node);
}

int cw_node_set_work(CUgraphNode node, const cw_work *work)
{
    cw_work kept = *work;
    TRY(cw_work_retain(&kept));
    cw_work_release(&node->work);
    node->work = kept;
    return CUDA_SUCCESS;
}

int cw_graph_add(CUgraph graph, const CUgraphNode *dependencies, size_t count, const cw_work *work,
                 CUgraphNode *added)
{
    REQUIRE(added && cw_is(graph, CW_GRAPH) && (dependencies || !count));
    for (size_t i = 0; i < count; i++)
        REQUIRE(
            is_node_of(graph, dependencies[i]) &&
            !cw_list_has((struct cw_node_list){(CUgraphNode *)dependencies, i}, dependencies[i]));
    CUgraphNode node = cw_object_new(sizeof *node, CW_NODE, NULL, NULL);
    ALLOCATED(node);
    node->graph = graph;
    node->work.type = CU_GRAPH_NODE_TYPE_EMPTY;
    if (cw_node_set_work(node, work) || cw_list_add(&graph->nodes, node)) {
        delete_node(node);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++)
        TRY(link_nodes(dependencies[i], node));
    *added = node;
    return CUDA_SUCCESS;
}

int cw_graph_new(CUgraph *graph)
{
    *graph = cw_object_new(sizeof **graph, CW_GRAPH, NULL, NULL);
    ALLOCATED(*graph);
    return CUDA_SUCCESS;
}

void cw_graph_destroy(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        delete_node(graph->nodes.nodes[i]);
    free(graph->nodes.nodes);
    cw_holds_release(graph);
    cw_object_delete(graph);
}

static int copy_nodes(CUgraph from, CUgraph to)
{
    for (size_t i = 0; i < from->nodes.count; i++) {
        CUgraphNode node = from->nodes.nodes[i];
        TRY(cw_graph_add(to, NULL, 0, &node->work, &node->clone));
        node->clone->original = node->object.id;
    }
    for (size_t i = 0; i < from->nodes.count; i++) {
        CUgraphNode node = from->nodes.nodes[i];
        for (size_t k = 0; k < node->dependencies.count; k++)
            TRY(link_nodes(node->dependencies.nodes[k]->clone, node->clone));
    }
    return cw_holds_copy(from, to);
}

int cw_graph_clone(CUgraph graph, bool is_private, CUgraph *result)
{
    CUgraph clone;
    TRY(cw_graph_new(&clone));
    clone->is_private = is_private;
    int status = copy_nodes(graph, clone);
    if (status)
        cw_graph_destroy(clone);
    else
        *result = clone;
    return status;
}

static bool is_memory_node(CUgraphNode node)
{
    return node->work.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
           node->work.type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

bool cw_graph_owns_memory(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (is_memory_node(graph->nodes.nodes[i]))
            return true;
    return false;
}

CUgraphNode cw_graph_find_clone(CUgraph clone, CUgraphNode original)
{
    if (!cw_is(original, CW_NODE))
        return NULL;
    for (size_t i = 0; i < clone->nodes.count; i++)
        if (clone->nodes.nodes[i]->original == original->object.id)
            return clone->nodes.nodes[i];
    return NULL;
}

ENTRY(cuGraphCreate, CUgraph *graph, unsigned flags)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(graph && !flags);
    return cw_graph_new(graph);
}

ENTRY(cuGraphDestroy, CUgraph graph)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(graph, CW_GRAPH) && !graph->is_private);
    REQUIRE_OR(!graph->is_capturing, CUDA_ERROR_ILLEGAL_STATE);
    cw_graph_destroy(graph);
    return CUDA_SUCCESS;
}

ENTRY(cuGraphClone, CUgraph *clone, CUgraph graph)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(clone && cw_is(graph, CW_GRAPH));
    REQUIRE_OR(!cw_graph_owns_memory(graph), CUDA_ERROR_NOT_SUPPORTED);
    return cw_graph_clone(graph, false, clone);
}

ENTRY(cuGraphNodeFindInClone, CUgraphNode *node, CUgraphNode original, CUgraph clone)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(clone, CW_GRAPH));
    CUgraphNode found = cw_graph_find_clone(clone, original);
    REQUIRE(found);
    return ANSWER(node, found);
}

ENTRY(cuGraphDestroyNode, CUgraphNode node)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(node, CW_NODE));
    REQUIRE_OR(!cw_graph_owns_memory(node->graph), CUDA_ERROR_NOT_SUPPORTED);
    while (node->dependencies.count)
        unlink_nodes(node->dependencies.nodes[0], node);
    while (node->dependents.count)
        unlink_nodes(node, node->dependents.nodes[0]);
    list_remove(&node->graph->nodes, node);
    delete_node(node);
    return CUDA_SUCCESS;
}

// CUDA's way with lists: a null array asks for the count, and a longer one is padded with nulls.
static int report(struct cw_node_list list, CUgraphNode *nodes, CUgraphEdgeData *edges,
                  size_t *count)
{
    REQUIRE(count && (nodes || !edges));
    for (size_t i = 0; nodes && i < *count; i++) {
        nodes[i] = i < list.count ? list.nodes[i] : NULL;
        if (edges)
            edges[i] = (CUgraphEdgeData){0};
    }
    *count = nodes ? cw_smaller(*count, list.count) : list.count;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphGetNodes, CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(graph, CW_GRAPH));
    return report(graph->nodes, nodes, NULL, count);
}

ENTRY(cuGraphGetRootNodes, CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(graph, CW_GRAPH));
    __attribute__((cleanup(cw_list_clear))) struct cw_node_list roots = {0};
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!graph->nodes.nodes[i]->dependencies.count)
            TRY(cw_list_add(&roots, graph->nodes.nodes[i]));
    return report(roots, nodes, NULL, count);
}

ENTRY(cuGraphGetEdges_v2, CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
      size_t *count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(graph, CW_GRAPH) && count && !from == !to);
    __attribute__((cleanup(cw_list_clear))) struct cw_node_list starts = {0}, ends = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.nodes[i];
        for (size_t k = 0; k < node->dependencies.count; k++) {
            TRY(cw_list_add(&starts, node->dependencies.nodes[k]));
            TRY(cw_list_add(&ends, node));
        }
    }
    TRY(report(starts, from, edges, &(size_t){*count}));
    return report(ends, to, NULL, count);
}

ENTRY(cuGraphNodeGetDependencies_v2, CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
      size_t *count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(node, CW_NODE));
    return report(node->dependencies, nodes, edges, count);
}

ENTRY(cuGraphNodeGetDependentNodes_v2, CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
      size_t *count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(node, CW_NODE));
    return report(node->dependents, nodes, edges, count);
}

static int set_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count,
                     bool add)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(graph, CW_GRAPH) && (!count || (from && to)));
    REQUIRE_OR(add || !cw_graph_owns_memory(graph), CUDA_ERROR_NOT_SUPPORTED);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(is_node_of(graph, from[i]) && is_node_of(graph, to[i]) && from[i] != to[i]);
        REQUIRE(cw_list_has(to[i]->dependencies, from[i]) != add);
        if (add)
            TRY(link_nodes(from[i], to[i]));
        else
            unlink_nodes(from[i], to[i]);
    }
    return CUDA_SUCCESS;
}

// Edge data only ever loosens an edge, so ignoring it keeps a valid order.
ENTRY(cuGraphAddDependencies_v2, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
      const CUgraphEdgeData *edges, size_t count)
{
    (void)edges;
    return set_edges(graph, from, to, count, true);
}

ENTRY(cuGraphRemoveDependencies_v2, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
      const CUgraphEdgeData *edges, size_t count)
{
    (void)edges;
    return set_edges(graph, from, to, count, false);
}
