/* The kernel nodes of executable graphs, which are launched anew with each launch of the graph. */
#include <stdlib.h>
#include <string.h>

#include "checks/zones/zones.h"
#include "device/launches.h"

struct node {
    CUgraphNode handle;
    CUgraphNode root; /* the node of the outermost graph that it is in, or itself */
    bool disabled;
    const struct cw_kernel *kernel;
    struct cw_pointer *pointers;
    unsigned count;
};

struct nodes {
    struct node *list;
    size_t count, capacity;
};

/* The table is under the model's lock. CUDA lets one thread at a time use an executable graph. */
struct exec {
    CUgraphExec handle;
    struct nodes nodes;
    UT_hash_handle hh;
};

static struct exec *execs;

static struct exec *find(CUgraphExec handle, bool remove)
{
    struct exec *exec;
    cw_lock();
    HASH_FIND_PTR(execs, &handle, exec);
    if (exec && remove)
        HASH_DEL(execs, exec);
    cw_unlock();
    return exec;
}

static void clear(struct nodes *nodes)
{
    for (size_t i = 0; i < nodes->count; i++)
        free(nodes->list[i].pointers);
    free(nodes->list);
}

static void forget(CUgraphExec handle)
{
    struct exec *exec = find(handle, true);
    if (exec)
        clear(&exec->nodes);
    free(exec);
}

static void set_kernel(struct node *node, CUfunction kernel, void **values, void **extra)
{
    struct cw_pointer found[CW_POINTERS_MAX];
    node->kernel = cw_kernel_of(kernel);
    unsigned count = cw_kernel_pointers(node->kernel, values, extra, found);
    free(node->pointers);
    node->pointers = count ? malloc(count * sizeof *found) : NULL;
    node->count = node->pointers ? count : 0;
    if (node->pointers)
        memcpy(node->pointers, found, count * sizeof *found);
}

#define KERNEL_OF(parameters) \
    ((parameters)->func ? (parameters)->func : (CUfunction)(parameters)->kern)

static void append(struct nodes *nodes, CUgraphNode handle, CUgraphNode root)
{
    CUDA_KERNEL_NODE_PARAMS parameters = {0};
    if (cw_driver.cuGraphKernelNodeGetParams_v2(handle, &parameters))
        parameters = (CUDA_KERNEL_NODE_PARAMS){0};
    if (nodes->count == nodes->capacity) {
        struct node *list = reallocarray(nodes->list, 2 * nodes->capacity + 1, sizeof *list);
        if (!list)
            return;
        nodes->list = list;
        nodes->capacity = 2 * nodes->capacity + 1;
    }
    struct node *node = &nodes->list[nodes->count++];
    *node = (struct node){.handle = handle, .root = root};
    set_kernel(node, KERNEL_OF(&parameters), parameters.kernelParams, parameters.extra);
}

/* Kernels are looked at before the model has begun the graph's own blocks. Whatever was freed at
 * those addresses is not what their arguments mean. */
static void forget_freed_under(CUgraphNode node)
{
    struct cw_registry *registry = &cw_process.model.registry;
    CUDA_MEM_ALLOC_NODE_PARAMS allocation;
    if (cw_driver.cuGraphMemAllocNodeGetParams(node, &allocation))
        return;
    uint64_t end = allocation.dptr + allocation.bytesize + 1;
    struct cw_block *block;
    cw_lock();
    for (uint64_t at = allocation.dptr;
         (block = cw_registry_first_in(registry, CW_SPACE_ADDRESS, at, end));) {
        at = block->address + cw_at_least_one(block->bytes);
        if (block->life == CW_FREED && !(block->flags & CW_BLOCK_FROM_GRAPH))
            cw_registry_forget(registry, block);
    }
    cw_unlock();
}

/* NOLINTNEXTLINE(misc-no-recursion): graphs nest. */
static void read_graph(struct nodes *nodes, CUgraph graph, CUgraphNode root)
{
    size_t count = 0;
    if (cw_driver.cuGraphGetNodes(graph, NULL, &count) || !count)
        return;
    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode));
    if (!handles || cw_driver.cuGraphGetNodes(graph, handles, &count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        CUgraph child;
        if (cw_driver.cuGraphNodeGetType(handles[i], &type))
            continue;
        if (type == CU_GRAPH_NODE_TYPE_KERNEL)
            append(nodes, handles[i], root ? root : handles[i]);
        else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
            forget_freed_under(handles[i]);
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 !cw_driver.cuGraphChildGraphNodeGetGraph(handles[i], &child))
            read_graph(nodes, child, root ? root : handles[i]);
    }
    free(handles);
}

/* The forms take up to five words, and more than a form has do no harm. */
static CUresult instantiate(CUgraphExec *out, CUgraph graph, void *c, void *d, void *e)
{
    CUresult status = CW_REAL(instantiate)(out, graph, c, d, e);
    struct exec *exec = status ? NULL : calloc(1, sizeof *exec);
    if (!exec)
        return status;
    forget(*out);
    exec->handle = *out;
    read_graph(&exec->nodes, graph, NULL);
    cw_lock();
    HASH_ADD_PTR(execs, handle, exec);
    cw_unlock();
    return status;
}

static CUresult destroy(CUgraphExec handle)
{
    forget(handle);
    return CW_REAL(destroy)(handle);
}

/* Later updates still name the nodes of the graph that the executable one was made from. */
static CUresult replaced(CUresult status, CUgraphExec handle, CUgraph graph, CUgraphNode root)
{
    struct exec *exec = status ? NULL : find(handle, false);
    if (!exec)
        return status;
    struct nodes fresh = {0};
    read_graph(&fresh, graph, root);
    struct node *next = fresh.list, *end = exec->nodes.list + exec->nodes.count;
    for (struct node *node = exec->nodes.list; node < end; node++) {
        if (root && node->root != root)
            continue;
        node->count = 0;
        if (next == fresh.list + fresh.count)
            continue;
        struct node old = *node;
        node->kernel = next->kernel;
        node->count = next->count;
        node->pointers = next->pointers;
        next++->pointers = old.pointers;
    }
    clear(&fresh);
    return status;
}

static CUresult update(CUgraphExec handle, CUgraph graph, void *c, void *d)
{
    return replaced(CW_REAL(update)(handle, graph, c, d), handle, graph, NULL);
}

static CUresult set_child(CUgraphExec handle, CUgraphNode node, CUgraph graph)
{
    return replaced(CW_REAL(set_child)(handle, node, graph), handle, graph, node);
}

static struct node *find_node(CUgraphExec handle, CUgraphNode node)
{
    struct exec *exec = find(handle, false);
    for (size_t i = 0; exec && i < exec->nodes.count; i++) {
        if (exec->nodes.list[i].handle == node)
            return &exec->nodes.list[i];
    }
    return NULL;
}

/* The older struct ends before `kern`, and always has `func`. */
static CUresult set_kernel_node(CUgraphExec exec, CUgraphNode handle,
                                const CUDA_KERNEL_NODE_PARAMS *parameters)
{
    CUresult status = CW_REAL(set_kernel_node)(exec, handle, parameters);
    struct node *node = status ? NULL : find_node(exec, handle);
    if (node)
        set_kernel(node, KERNEL_OF(parameters), parameters->kernelParams, parameters->extra);
    return status;
}

static CUresult set_node(CUgraphExec exec, CUgraphNode handle, CUgraphNodeParams *parameters)
{
    CUresult status = CW_REAL(set_node)(exec, handle, parameters);
    if (!status && parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return replaced(status, exec, parameters->graph.graph, handle);
    struct node *node = status ? NULL : find_node(exec, handle);
    if (node)
        set_kernel(node, KERNEL_OF(&parameters->kernel), parameters->kernel.kernelParams,
                   parameters->kernel.extra);
    return status;
}

static CUresult set_enabled(CUgraphExec exec, CUgraphNode handle, unsigned enabled)
{
    CUresult status = CW_REAL(set_enabled)(exec, handle, enabled);
    struct node *node = status ? NULL : find_node(exec, handle);
    if (node)
        node->disabled = !enabled;
    return status;
}

static void check_behind(const struct nodes *nodes, CUstream stream)
{
    for (const struct node *node = nodes->list; node < nodes->list + nodes->count; node++) {
        for (unsigned i = 0; i < node->count && !node->disabled; i++)
            cw_zones_check_launch(node->pointers[i].address, &(struct cw_handed){0}, stream);
    }
}

static CUresult launch(CUgraphExec handle, CUstream given_stream)
{
    CUstream stream = cw_explicit_stream(given_stream);
    const struct exec *exec = find(handle, false);
    if (!exec || !cw_process.watching || !cw_thread.outer || cw_is_capturing((uint64_t)stream))
        return CW_REAL(launch)(handle, given_stream);
    const struct nodes *nodes = &exec->nodes;
    struct cw_handed handed = {.stack = cw_thread.outer->op.stack,
                               .call = cw_thread.outer->op.call};
    uint64_t first = 0;
    for (const struct node *node = nodes->list; node < nodes->list + nodes->count; node++) {
        if (node->disabled)
            continue;
        handed.kernel = node->kernel;
        cw_launch_begin(&handed, node->pointers, node->count);
        first = first ? first : handed.launch;
    }
    cw_zones_let_dry();
    CUresult status = CW_REAL(launch)(handle, given_stream);
    if (first)
        cw_launches_end(first, handed.launch, stream, status);
    if (status)
        return status;
    if (cw_process.options.check_each_launch)
        check_behind(nodes, stream);
    int lane = cw_lock_lane((uint64_t)stream);
    cw_order_issue(&cw_process.model.order, lane, CW_PLAIN_WORK);
    cw_launches_queued(first, handed.launch, lane);
    /* Host nodes, and the bodies of conditional ones, may do anything. */
    if (cw_thread.outer->kernels)
        cw_strict_unseen_work(lane);
    cw_unlock();
    return status;
}

void cw_stand_beneath_graphs(void)
{
    CW_STAND_BENEATH(cuGraphInstantiate, instantiate);
    CW_STAND_BENEATH(cuGraphInstantiate_v2, instantiate);
    CW_STAND_BENEATH(cuGraphInstantiateWithFlags, instantiate);
    CW_STAND_BENEATH(cuGraphInstantiateWithParams, instantiate);
    CW_STAND_BENEATH(cuGraphExecDestroy, destroy);
    CW_STAND_BENEATH(cuGraphExecUpdate, update);
    CW_STAND_BENEATH(cuGraphExecUpdate_v2, update);
    CW_STAND_BENEATH(cuGraphExecChildGraphNodeSetParams, set_child);
    CW_STAND_BENEATH(cuGraphExecKernelNodeSetParams, set_kernel_node);
    CW_STAND_BENEATH(cuGraphExecKernelNodeSetParams_v2, set_kernel_node);
    CW_STAND_BENEATH(cuGraphExecNodeSetParams, set_node);
    CW_STAND_BENEATH(cuGraphNodeSetEnabled, set_enabled);
    CW_STAND_BENEATH(cuGraphLaunch, launch);
}
