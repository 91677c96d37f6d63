/* Kahn's topological sort, over the edges that the driver lists. */
#include "device/graph_order.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "driver/driver.h"

struct vertex {
    CUgraphNode handle;
    size_t place, waiting_for;
    struct edge *edges;
};

struct edge {
    struct vertex *to;
    struct edge *next;
};

static int by_handle(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct vertex *)left)->handle;
    uintptr_t b = (uintptr_t)((const struct vertex *)right)->handle;
    return (a > b) - (a < b);
}

static struct vertex *vertex_of(struct vertex *vertices, size_t count, CUgraphNode handle)
{
    return bsearch(&(struct vertex){.handle = handle}, vertices, count, sizeof *vertices,
                   by_handle);
}

static bool link_edges(CUgraph graph, struct vertex *vertices, size_t count, struct edge *edges,
                       size_t edge_count)
{
    CUgraphNode *ends = calloc(2 * edge_count, sizeof(CUgraphNode));
    CUgraphEdgeData *kinds = calloc(edge_count, sizeof *kinds);
    size_t listed = edge_count;
    bool good = ends && kinds &&
                !cw_driver.cuGraphGetEdges_v2(graph, ends, ends + edge_count, kinds, &listed);
    for (size_t i = 0; good && i < listed; i++) {
        struct vertex *from = vertex_of(vertices, count, ends[i]);
        struct vertex *to = vertex_of(vertices, count, ends[edge_count + i]);
        good = from && to;
        if (good) {
            edges[i] = (struct edge){to, from->edges};
            from->edges = &edges[i];
            to->waiting_for++;
        }
    }
    free(ends);
    free(kinds);
    return good;
}

/* Sorts in place: the front of `handles` is the queue, and it never overtakes the reading. */
static bool sort(CUgraphNode *handles, struct vertex *vertices, size_t count)
{
    size_t sorted = 0;
    for (size_t i = 0; i < count; i++) {
        if (!vertex_of(vertices, count, handles[i])->waiting_for)
            handles[sorted++] = handles[i];
    }
    for (size_t i = 0; i < sorted; i++) {
        for (struct edge *edge = vertex_of(vertices, count, handles[i])->edges; edge;
             edge = edge->next) {
            if (!--edge->to->waiting_for)
                handles[sorted++] = edge->to->handle;
        }
    }
    return sorted == count;
}

struct links {
    struct vertex *vertices;
    struct edge *edges;
};

/* The caller frees the links, whatever the result. */
static bool read_links(CUgraph graph, const CUgraphNode *handles, size_t count, struct links *links)
{
    size_t edge_count = 0;
    *links = (struct links){0};
    if (!cw_driver.cuGraphGetEdges_v2 ||
        cw_driver.cuGraphGetEdges_v2(graph, NULL, NULL, NULL, &edge_count))
        return false;
    links->vertices = calloc(count + 1, sizeof *links->vertices);
    links->edges = calloc(edge_count + 1, sizeof *links->edges);
    if (!links->vertices || !links->edges)
        return false;
    for (size_t i = 0; i < count; i++)
        links->vertices[i] = (struct vertex){.handle = handles[i], .place = i};
    qsort(links->vertices, count, sizeof *links->vertices, by_handle);
    return !edge_count || link_edges(graph, links->vertices, count, links->edges, edge_count);
}

/* Without the edges, the order in which the nodes were added is the best there is. */
static bool put_in_order(CUgraph graph, CUgraphNode *handles, size_t count)
{
    struct links links;
    bool good = !read_links(graph, handles, count, &links) || sort(handles, links.vertices, count);
    free(links.vertices);
    free(links.edges);
    return good;
}

bool cw_graph_inherit(CUgraph graph, const CUgraphNode *handles, size_t count, uint64_t *marks)
{
    struct links links;
    bool good = read_links(graph, handles, count, &links);
    for (size_t i = 0; good && i < count; i++) {
        const struct vertex *from = vertex_of(links.vertices, count, handles[i]);
        for (const struct edge *edge = from->edges; edge; edge = edge->next)
            marks[edge->to->place] |= marks[i];
    }
    free(links.vertices);
    free(links.edges);
    return good;
}

bool cw_graph_is_chain(CUgraph graph, const CUgraphNode *handles, size_t count)
{
    struct links links;
    bool chain = read_links(graph, handles, count, &links);
    for (size_t i = 0; chain && i + 1 < count; i++) {
        const struct edge *edge = vertex_of(links.vertices, count, handles[i])->edges;
        while (edge && edge->to->place != i + 1)
            edge = edge->next;
        chain = edge;
    }
    free(links.vertices);
    free(links.edges);
    return chain;
}

CUgraphNode *cw_graph_in_order(CUgraph graph, size_t *count)
{
    *count = 0;
    if (cw_driver.cuGraphGetNodes(graph, NULL, count))
        return NULL;
    CUgraphNode *handles = calloc(*count + 1, sizeof(CUgraphNode));
    if (handles && *count &&
        (cw_driver.cuGraphGetNodes(graph, handles, count) ||
         !put_in_order(graph, handles, *count))) {
        free(handles);
        return NULL;
    }
    return handles;
}
