#include "hooks/graph_nodes.h"

#include <stdlib.h>
#include <string.h>

#include "device/graph_order.h"
#include "device/kernels.h"
#include "driver/driver.h"
#include "hooks/ops.h"
#include "model/hazards.h"
#include "process/findings.h"

static void as_node(struct cw_op *op)
{
    op->async = op->in_graph = true;
    /* The driver keeps a captured linear copy as a volume of one row. */
    if (cw_op_is_move(op) && op->move.extent.height == 1 && op->move.extent.depth == 1 &&
        !op->move.to.region.y && !op->move.to.region.z && !op->move.from.region.y &&
        !op->move.from.region.z && !op->move.to.region.x && !op->move.from.region.x)
        op->move.shaped = false;
}

void cw_node_copies(struct cw_step *step, const CUDA_MEMCPY3D *copy)
{
    *step = (struct cw_step){0};
    cw_copies_3d(&step->op, copy);
    as_node(&step->op);
}

void cw_node_fills(struct cw_step *step, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    *step = (struct cw_step){.op.kind = CW_OP_FILL};
    if (fill && fill->elementSize <= 4)
        cw_fills_2d(&step->op, fill->dst, fill->pitch, fill->value, fill->width, fill->height,
                    fill->elementSize);
    as_node(&step->op);
}

bool cw_node_from_parameters(struct cw_step *step, const CUgraphNodeParams *parameters)
{
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &parameters->memset;
    switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        cw_node_copies(step, &parameters->memcpy.copyParams);
        return true;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        cw_node_fills(step,
                      &(CUDA_MEMSET_NODE_PARAMS){fill->dst, fill->pitch, fill->value,
                                                 fill->elementSize, fill->width, fill->height});
        return true;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        *step = (struct cw_step){0};
        cw_orders(&step->op, CW_RECORD, CW_ADDRESS(parameters->eventRecord.event), CW_PLAIN_WORK);
        return true;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        *step = (struct cw_step){0};
        cw_orders(&step->op, CW_AWAIT, CW_ADDRESS(parameters->eventWait.event), CW_PLAIN_WORK);
        return true;
    default:
        return false;
    }
}

static bool read_allocation(struct cw_step *step, CUgraphNode node)
{
    CUDA_MEM_ALLOC_NODE_PARAMS allocation;
    if (cw_driver.cuGraphMemAllocNodeGetParams(node, &allocation))
        return false;
    step->op =
        (struct cw_op){.kind = CW_OP_ALLOC,
                       .memory = CW_MEMORY_POOL,
                       .address = allocation.dptr,
                       .bytes = allocation.bytesize,
                       .device = allocation.poolProps.location.id,
                       .alloc.block_flags = CW_BLOCK_FROM_GRAPH,
                       .refusal.hint = "A graph cannot be launched while a block from its last "
                                       "launch is still live, unless it frees on launch."};
    as_node(&step->op);
    return true;
}

static bool read_free(struct cw_step *step, CUgraphNode node)
{
    CUdeviceptr address;
    if (cw_driver.cuGraphMemFreeNodeGetParams(node, &address))
        return false;
    cw_frees(&step->op, CW_MEMORY_POOL, 0, address);
    as_node(&step->op);
    step->checked_late = true;
    return true;
}

/* Returns false if the driver will not tell. */
static bool read_step(struct cw_step *step, CUgraphNode node, CUgraphNodeType type)
{
    CUgraphNodeParams parameters = {.type = type};
    CUDA_MEMSET_NODE_PARAMS fill;
    CUresult status;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return read_allocation(step, node);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return read_free(step, node);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        status = cw_driver.cuGraphMemsetNodeGetParams(node, &fill);
        cw_node_fills(step, status ? NULL : &fill);
        return !status;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        status = cw_driver.cuGraphMemcpyNodeGetParams(node, &parameters.memcpy.copyParams);
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        status = cw_driver.cuGraphEventRecordNodeGetEvent(node, &parameters.eventRecord.event);
        break;
    default:
        status = cw_driver.cuGraphEventWaitNodeGetEvent(node, &parameters.eventWait.event);
    }
    return !status && cw_node_from_parameters(step, &parameters);
}

static bool append(struct cw_graph *graph, CUgraphNode handle, CUgraphNode root,
                   CUgraphNodeType type)
{
    if (graph->node_count == graph->node_capacity) {
        size_t capacity = 2 * graph->node_capacity + 1;
        struct cw_node *list = reallocarray(graph->nodes, capacity, sizeof *list);
        if (!list)
            return false;
        graph->nodes = list;
        graph->node_capacity = capacity;
    }
    struct cw_node *node = &graph->nodes[graph->node_count];
    *node = (struct cw_node){.handle = handle, .root = root, .source_root = root};
    if (!read_step(&node->step, handle, type))
        return false;
    graph->node_count++;
    return true;
}

void cw_node_set_kernel(struct cw_graph *graph, size_t index, CUfunction function, void **values,
                        void **extra)
{
    struct cw_pointer found[CW_POINTERS_MAX];
    struct cw_kernel_call *call = &graph->calls[index];
    const struct cw_kernel *kernel = cw_kernel_of(function);
    unsigned count = cw_kernel_pointers(kernel, values, extra, CW_USED_LATER, found);
    bool disabled = graph->kernel_nodes[index].kernel && !call->kernel;
    graph->kernel_nodes[index].kernel = kernel;
    free(call->pointers);
    call->kernel = disabled ? NULL : kernel;
    call->pointers = count ? malloc(count * sizeof *found) : NULL;
    call->pointer_count = 0;
    if (call->pointers)
        memcpy(call->pointers, found, (call->pointer_count = count) * sizeof *found);
}

static bool make_room_for_kernel(struct cw_graph *graph)
{
    if (graph->call_count < graph->call_capacity)
        return true;
    size_t capacity = 2 * graph->call_capacity + 1;
    struct cw_kernel_node *nodes = reallocarray(graph->kernel_nodes, capacity, sizeof *nodes);
    if (!nodes)
        return false;
    graph->kernel_nodes = nodes;
    struct cw_kernel_call *calls = reallocarray(graph->calls, capacity, sizeof *calls);
    if (!calls)
        return false;
    graph->calls = calls;
    graph->call_capacity = capacity;
    return true;
}

static bool append_kernel(struct cw_graph *graph, CUgraphNode handle, CUgraphNode root)
{
    CUDA_KERNEL_NODE_PARAMS parameters = {0};
    if (!make_room_for_kernel(graph))
        return false;
    /* Drivers before CUDA 12 lack the call. The kernel then has no name and no arguments. */
    if (!cw_driver.cuGraphKernelNodeGetParams_v2 ||
        cw_driver.cuGraphKernelNodeGetParams_v2(handle, &parameters))
        parameters = (CUDA_KERNEL_NODE_PARAMS){0};
    size_t index = graph->call_count++;
    graph->kernel_nodes[index] = (struct cw_kernel_node){handle, root, handle, root, NULL};
    graph->calls[index] = (struct cw_kernel_call){0};
    cw_node_set_kernel(graph, index, CW_FUNCTION_OF(&parameters), parameters.kernelParams,
                       parameters.extra);
    return true;
}

static uint64_t first_bits(size_t count)
{
    return count < CW_COMPARED_ITEMS ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* `own` has the bits of the listed nodes that each handle stands for: many, for a child graph. */
static void note_unordered(struct cw_graph *graph, CUgraph source, const CUgraphNode *handles,
                           size_t count, const uint64_t *own)
{
    uint64_t *reached = malloc(count * sizeof *reached), earlier = 0;
    bool known = reached && cw_graph_inherit(source, handles, count,
                                             memcpy(reached, own, count * sizeof *own));
    for (size_t i = 0; known && i < count; i++) {
        for (uint64_t bits = own[i]; bits; bits &= bits - 1)
            graph->nodes[__builtin_ctzll(bits)].unordered |= earlier & ~reached[i];
        earlier |= own[i];
    }
    free(reached);
}

static void read_nodes(struct cw_graph *graph, CUgraph source, CUgraphNode root);

/* NOLINTBEGIN(misc-no-recursion): graphs nest. */
static void read_node(struct cw_graph *graph, CUgraphNode node, CUgraphNode root)
{
    CUgraphNodeType type;
    CUgraph child;
    if (cw_driver.cuGraphNodeGetType(node, &type)) {
        graph->incomplete = true;
        return;
    }
    switch (type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        graph->incomplete |= !append(graph, node, root, type);
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        if (cw_driver.cuGraphChildGraphNodeGetGraph(node, &child))
            graph->incomplete = true;
        else
            read_nodes(graph, child, root);
        break;
    case CU_GRAPH_NODE_TYPE_EMPTY:
        break;
    default: /* a kernel, or something that could do as much as one */
        graph->kernels++;
        if (type == CU_GRAPH_NODE_TYPE_KERNEL && graph->lists_kernels)
            graph->incomplete |= !append_kernel(graph, node, root);
        graph->calls_host |= type == CU_GRAPH_NODE_TYPE_HOST;
    }
}

static void read_nodes(struct cw_graph *graph, CUgraph source, CUgraphNode root)
{
    size_t count;
    CUgraphNode *handles = cw_graph_in_order(source, &count);
    graph->incomplete |= !handles;
    uint64_t *own = handles && count > 1 ? calloc(count, sizeof *own) : NULL;
    for (size_t i = 0; handles && i < count; i++) {
        size_t before = graph->node_count;
        read_node(graph, handles[i], root ? root : handles[i]);
        if (own)
            own[i] = first_bits(graph->node_count) & ~first_bits(before);
    }
    if (own && graph->node_count > 1)
        note_unordered(graph, source, handles, count, own);
    free(own);
    free(handles);
}
/* NOLINTEND(misc-no-recursion) */

struct cw_graph cw_graph_read(CUgraph source, CUgraphNode root, bool lists_kernels)
{
    struct cw_graph graph = {.lists_kernels = lists_kernels};
    read_nodes(&graph, source, root);
    if (graph.incomplete)
        cw_note(false,
                "some nodes of a graph could not be read, and are neither checked nor counted");
    return graph;
}
