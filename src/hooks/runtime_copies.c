/* The runtime's copies. */
#define CUDA_ENABLE_DEPRECATED
#include "hooks/ops.h"

static struct cw_region pointer(const void *address)
{
    return cw_at(CW_ANYWHERE, CW_ADDRESS(address));
}

static struct cw_region rows(const void *address, size_t pitch)
{
    return (struct cw_region){.address = CW_ADDRESS(address), .pitch = pitch};
}

static struct cw_region in_array(cudaArray_const_t array, size_t x, size_t y)
{
    return (struct cw_region){.place = CW_IN_ARRAY, .address = CW_ADDRESS(array), .x = x, .y = y};
}

static void copies_bytes(struct cw_op *op, struct cw_region to, struct cw_region from, size_t bytes,
                         enum cudaMemcpyKind kind)
{
    cw_copies(op, to, from, cw_linear(bytes));
    cw_with_kind(op, kind);
    op->move.to.wraps = op->move.from.wraps = true;
}

static void copies_rows(struct cw_op *op, struct cw_region to, struct cw_region from, size_t width,
                        size_t height, enum cudaMemcpyKind kind)
{
    cw_copies(op, to, from, (struct cw_extent){width, height, 1});
    cw_with_kind(op, kind);
    op->move.shaped = true;
}

CW_HOOK_PAIR(cudaMemcpy, cudaMemcpyAsync, (void *, to), (const void *, from), (size_t, bytes),
             (enum cudaMemcpyKind, kind))
{
    copies_bytes(op, pointer(a->to), pointer(a->from), a->bytes, a->kind);
}

CW_HOOK_PAIR(cudaMemcpyPeer, cudaMemcpyPeerAsync, (void *, to), (int, to_device),
             (const void *, from), (int, from_device), (size_t, bytes))
{
    cw_copies(op, cw_at(CW_ON_DEVICE, CW_ADDRESS(a->to)), cw_at(CW_ON_DEVICE, CW_ADDRESS(a->from)),
              cw_linear(a->bytes));
    op->joins_all = !op->async;
}

CW_HOOK_PAIR(cudaMemcpy2D, cudaMemcpy2DAsync, (void *, to), (size_t, to_pitch),
             (const void *, from), (size_t, from_pitch), (size_t, width), (size_t, height),
             (enum cudaMemcpyKind, kind))
{
    copies_rows(op, rows(a->to, a->to_pitch), rows(a->from, a->from_pitch), a->width, a->height,
                a->kind);
}

CW_HOOK_PAIR(cudaMemcpy2DToArray, cudaMemcpy2DToArrayAsync, (cudaArray_t, to), (size_t, x),
             (size_t, y), (const void *, from), (size_t, pitch), (size_t, width), (size_t, height),
             (enum cudaMemcpyKind, kind))
{
    copies_rows(op, in_array(a->to, a->x, a->y), rows(a->from, a->pitch), a->width, a->height,
                a->kind);
}

CW_HOOK_PAIR(cudaMemcpy2DFromArray, cudaMemcpy2DFromArrayAsync, (void *, to), (size_t, pitch),
             (cudaArray_const_t, from), (size_t, x), (size_t, y), (size_t, width), (size_t, height),
             (enum cudaMemcpyKind, kind))
{
    copies_rows(op, rows(a->to, a->pitch), in_array(a->from, a->x, a->y), a->width, a->height,
                a->kind);
}

CW_HOOK(cudaMemcpy2DArrayToArray, (cudaArray_t, to), (size_t, to_x), (size_t, to_y),
        (cudaArray_const_t, from), (size_t, from_x), (size_t, from_y), (size_t, width),
        (size_t, height), (enum cudaMemcpyKind, kind))
{
    copies_rows(op, in_array(a->to, a->to_x, a->to_y), in_array(a->from, a->from_x, a->from_y),
                a->width, a->height, a->kind);
}

CW_HOOK_PAIR(cudaMemcpyToArray, cudaMemcpyToArrayAsync, (cudaArray_t, to), (size_t, x), (size_t, y),
             (const void *, from), (size_t, bytes), (enum cudaMemcpyKind, kind))
{
    copies_bytes(op, in_array(a->to, a->x, a->y), pointer(a->from), a->bytes, a->kind);
}

CW_HOOK_PAIR(cudaMemcpyFromArray, cudaMemcpyFromArrayAsync, (void *, to), (cudaArray_const_t, from),
             (size_t, x), (size_t, y), (size_t, bytes), (enum cudaMemcpyKind, kind))
{
    copies_bytes(op, pointer(a->to), in_array(a->from, a->x, a->y), a->bytes, a->kind);
}

CW_HOOK(cudaMemcpyArrayToArray, (cudaArray_t, to), (size_t, to_x), (size_t, to_y),
        (cudaArray_const_t, from), (size_t, from_x), (size_t, from_y), (size_t, bytes),
        (enum cudaMemcpyKind, kind))
{
    copies_bytes(op, in_array(a->to, a->to_x, a->to_y), in_array(a->from, a->from_x, a->from_y),
                 a->bytes, a->kind);
    op->joins_all = true; /* it frees a temporary block, which waits for the device */
}

static void set_side(struct cw_op *op, struct cw_side *side, cudaArray_t array,
                     struct cudaPos origin, struct cudaPitchedPtr memory)
{
    side->region = (struct cw_region){.place = array ? CW_IN_ARRAY : CW_ANYWHERE,
                                      .address = array ? CW_ADDRESS(array) : CW_ADDRESS(memory.ptr),
                                      .x = origin.x,
                                      .y = origin.y,
                                      .z = origin.z,
                                      .pitch = memory.pitch,
                                      .slice_rows = memory.ysize};
    side->x_in_elements = array != NULL;
    if (array && memory.ptr)
        op->refusal.defect = CW_MISTAKE_array_and_pointer;
}

/* Returns whether there are parameters to read. */
static bool copies_volume(struct cw_op *op, const void *parameters)
{
    op->kind = CW_OP_COPY;
    op->move.shaped = op->move.width_in_elements = true;
    if (!parameters)
        op->refusal.defect = CW_MISTAKE_null_parameters;
    return parameters != NULL;
}

#define SET_SIDES(op, copy)                                                                        \
    do {                                                                                           \
        set_side(op, &(op)->move.to, (copy)->dstArray, (copy)->dstPos, (copy)->dstPtr);            \
        set_side(op, &(op)->move.from, (copy)->srcArray, (copy)->srcPos, (copy)->srcPtr);          \
        (op)->move.extent =                                                                        \
            (struct cw_extent){(copy)->extent.width, (copy)->extent.height, (copy)->extent.depth}; \
    } while (0)

CW_HOOK_PAIR(cudaMemcpy3D, cudaMemcpy3DAsync, (const struct cudaMemcpy3DParms *, copy))
{
    if (!copies_volume(op, a->copy))
        return;
    SET_SIDES(op, a->copy);
    cw_with_kind(op, a->copy->kind);
}

CW_HOOK_PAIR(cudaMemcpy3DPeer, cudaMemcpy3DPeerAsync, (const struct cudaMemcpy3DPeerParms *, copy))
{
    if (!copies_volume(op, a->copy))
        return;
    SET_SIDES(op, a->copy);
    cw_with_kind(op, cudaMemcpyDeviceToDevice);
    op->move.kind_stated = false;
    op->joins_all = !op->async;
}

/* The runtime refuses some nodes before the driver sees them. */
static void builds_copy(struct cw_step *step, const struct cudaMemcpy3DParms *copy)
{
    step->builds_node = true;
    body_cudaMemcpy3D(step, &step->op, &(struct arguments_cudaMemcpy3D){copy});
}

CW_HOOK(cudaGraphAddMemcpyNode, (cudaGraphNode_t *, out), (cudaGraph_t, graph),
        (const cudaGraphNode_t *, after), (size_t, count), (const struct cudaMemcpy3DParms *, copy))
{
    builds_copy(step, a->copy);
}

CW_HOOK(cudaGraphMemcpyNodeSetParams, (cudaGraphNode_t, node),
        (const struct cudaMemcpy3DParms *, copy))
{
    builds_copy(step, a->copy);
}
