#include "hooks/graph_nodes.h"

#include <stdlib.h>
#include <string.h>

#include "driver/driver.h"
#include "hooks/graph_order.h"
#include "hooks/ops.h"
#include "hooks/rivals.h"
#include "process/process.h"

static void as_node(struct cw_op *op)
{
    op->async = op->in_graph = true;
    /* The driver keeps a captured linear copy as a volume of one row. */
    if (op->extent.height == 1 && op->extent.depth == 1 && !op->to.region.y && !op->to.region.z &&
        !op->from.region.y && !op->from.region.z && !op->to.region.x && !op->from.region.x)
        op->shaped = false;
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
        *step = (struct cw_step){.record = CW_ADDRESS(parameters->eventRecord.event)};
        return true;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        *step = (struct cw_step){.await = CW_ADDRESS(parameters->eventWait.event)};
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
    step->op = (struct cw_op){.kind = CW_OP_ALLOC,
                              .memory = CW_MEMORY_POOL,
                              .address = allocation.dptr,
                              .bytes = allocation.bytesize,
                              .device = allocation.poolProps.location.id,
                              .block_flags = CW_BLOCK_FROM_GRAPH,
                              .hint = "A graph cannot be launched while a block from its last "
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

static bool append(struct cw_nodes *nodes, CUgraphNode handle, CUgraphNode root,
                   CUgraphNodeType type)
{
    if (nodes->count == nodes->capacity) {
        size_t capacity = 2 * nodes->capacity + 1;
        struct cw_node *list = reallocarray(nodes->list, capacity, sizeof *list);
        if (!list)
            return false;
        nodes->list = list;
        nodes->capacity = capacity;
    }
    struct cw_node *node = &nodes->list[nodes->count];
    *node = (struct cw_node){.handle = handle, .root = root};
    if (!read_step(&node->step, handle, type))
        return false;
    nodes->count++;
    return true;
}

static uint64_t first_bits(size_t count)
{
    return count < CW_RIVALS_MAX ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* `own` has the bits of the listed nodes that each handle stands for: many, for a child graph. */
static void note_unordered(struct cw_nodes *nodes, CUgraph graph, const CUgraphNode *handles,
                           size_t count, const uint64_t *own)
{
    uint64_t *reached = malloc(count * sizeof *reached), earlier = 0;
    bool known = reached &&
                 cw_graph_inherit(graph, handles, count, memcpy(reached, own, count * sizeof *own));
    for (size_t i = 0; known && i < count; i++) {
        for (uint64_t bits = own[i]; bits; bits &= bits - 1)
            nodes->list[__builtin_ctzll(bits)].beside |= earlier & ~reached[i];
        earlier |= own[i];
    }
    free(reached);
}

/* NOLINTBEGIN(misc-no-recursion): graphs nest. */
static void read_node(struct cw_nodes *nodes, CUgraphNode node, CUgraphNode root)
{
    CUgraphNodeType type;
    CUgraph child;
    if (cw_driver.cuGraphNodeGetType(node, &type)) {
        nodes->incomplete = true;
        return;
    }
    switch (type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        nodes->incomplete |= !append(nodes, node, root, type);
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        if (cw_driver.cuGraphChildGraphNodeGetGraph(node, &child))
            nodes->incomplete = true;
        else
            cw_nodes_read(nodes, child, root);
        break;
    case CU_GRAPH_NODE_TYPE_EMPTY:
        break;
    default: /* a kernel, or something that could do as much as one */
        nodes->kernels++;
        nodes->calls_host |= type == CU_GRAPH_NODE_TYPE_HOST;
    }
}

void cw_nodes_read(struct cw_nodes *nodes, CUgraph graph, CUgraphNode root)
{
    size_t count;
    CUgraphNode *handles = cw_graph_in_order(graph, &count);
    nodes->incomplete |= !handles;
    uint64_t *own = handles && count > 1 ? calloc(count, sizeof *own) : NULL;
    for (size_t i = 0; handles && i < count; i++) {
        size_t before = nodes->count;
        read_node(nodes, handles[i], root ? root : handles[i]);
        if (own)
            own[i] = first_bits(nodes->count) & ~first_bits(before);
    }
    if (own && nodes->count > 1)
        note_unordered(nodes, graph, handles, count, own);
    free(own);
    free(handles);
}
/* NOLINTEND(misc-no-recursion) */

static bool allocates_for(const struct cw_nodes *nodes, const struct cw_op *move)
{
    for (const struct cw_node *node = nodes->list; node < nodes->list + nodes->count; node++) {
        const struct cw_op *op = &node->step.op;
        if (op->kind == CW_OP_ALLOC && (move->to.region.address - op->address <= op->bytes ||
                                        move->from.region.address - op->address <= op->bytes))
            return true;
    }
    return false;
}

void cw_nodes_pin(struct cw_nodes *nodes)
{
    bool allocates = false;
    for (size_t i = 0; i < nodes->count; i++)
        allocates |= nodes->list[i].step.op.kind == CW_OP_ALLOC;
    for (struct cw_node *node = nodes->list; node < nodes->list + nodes->count; node++) {
        struct cw_op *op = &node->step.op;
        if (node->pinned || (op->kind != CW_OP_COPY && op->kind != CW_OP_FILL))
            continue;
        node->pinned = true;
        node->step.checked_late = allocates && allocates_for(nodes, op);
        /* CUDA accepted the node, and may have rewritten its memory types since. */
        op->kind_stated = false;
        cw_lock();
        cw_model_pin(&cw_process.model, op);
        cw_unlock();
    }
}
