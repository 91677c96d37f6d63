// User objects: counted references that graphs can hold.
#include "standin/driver/graph.h"

struct CUuserObject_st {
    struct cw_object object;
    CUhostFn destroy;
    void *data;
    size_t references;
};

struct cw_graph_hold {
    CUuserObject object;
    size_t count;
    struct cw_graph_hold *next;
};

static void release(CUuserObject object, size_t count)
{
    // The destructor is a host function on a stream of no context, which nothing waits for.
    static struct CUctx_st nowhere;
    static struct CUstream_st destructors = {.object = {.context = &nowhere, .id = UINT64_MAX}};
    object->references -= cw_smaller(count, object->references);
    if (object->references)
        return;
    cw_work work = {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {object->destroy, object->data}};
    cw_object_delete(object);
    cw_issue(&destructors, &work);
}

static struct cw_graph_hold *hold_of(CUgraph graph, CUuserObject object)
{
    struct cw_graph_hold *hold;
    LL_SEARCH_SCALAR(graph->holds, hold, object, object);
    return hold;
}

static int add_hold(CUgraph graph, CUuserObject object, size_t count)
{
    struct cw_graph_hold *hold = hold_of(graph, object);
    if (!hold) {
        hold = calloc(1, sizeof *hold);
        ALLOCATED(hold);
        hold->object = object;
        LL_PREPEND(graph->holds, hold);
    }
    hold->count += count;
    object->references += count;
    return CUDA_SUCCESS;
}

int cw_holds_copy(CUgraph from, CUgraph to)
{
    for (const struct cw_graph_hold *hold = from->holds; hold; hold = hold->next)
        if (hold->count && cw_is(hold->object, CW_USER_OBJECT))
            TRY(add_hold(to, hold->object, hold->count));
    return CUDA_SUCCESS;
}

void cw_holds_release(CUgraph graph)
{
    while (graph->holds) {
        struct cw_graph_hold *hold = graph->holds;
        graph->holds = hold->next;
        if (hold->count && cw_is(hold->object, CW_USER_OBJECT))
            release(hold->object, hold->count);
        free(hold);
    }
}

ENTRY(cuUserObjectCreate, CUuserObject *result, void *data, CUhostFn destroy, unsigned count,
      unsigned flags)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(result && destroy && count && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    CUuserObject object = *result = cw_object_new(sizeof *object, CW_USER_OBJECT, NULL, NULL);
    ALLOCATED(object);
    object->destroy = destroy;
    object->data = data;
    object->references = count;
    return CUDA_SUCCESS;
}

ENTRY(cuUserObjectRetain, CUuserObject object, unsigned count)
{
    ENTER(NEEDS_INIT);
    REQUIRE(count && cw_is(object, CW_USER_OBJECT));
    object->references += count;
    return CUDA_SUCCESS;
}

ENTRY(cuUserObjectRelease, CUuserObject object, unsigned count)
{
    ENTER(NEEDS_INIT);
    REQUIRE(count && cw_is(object, CW_USER_OBJECT));
    release(object, count);
    return CUDA_SUCCESS;
}

ENTRY(cuGraphRetainUserObject, CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(count && cw_is(graph, CW_GRAPH) && cw_is(object, CW_USER_OBJECT));
    TRY(add_hold(graph, object, count));
    if (flags & CU_GRAPH_USER_OBJECT_MOVE)
        release(object, count);
    return CUDA_SUCCESS;
}

ENTRY(cuGraphReleaseUserObject, CUgraph graph, CUuserObject object, unsigned count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(count && cw_is(graph, CW_GRAPH) && cw_is(object, CW_USER_OBJECT));
    struct cw_graph_hold *hold = hold_of(graph, object);
    REQUIRE(hold && hold->count >= count);
    hold->count -= count;
    release(object, count);
    return CUDA_SUCCESS;
}
