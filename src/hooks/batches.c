/* Calls that take a list of copies or ranges. Each item is a step after the call's own. */
#include <stdlib.h>

#include "hooks/ops.h"
#include "process/findings.h"

enum {
    BATCH_MAX = 1 << 17
};

typedef void item_translation(struct cw_op *op, const void *list, size_t index);

static int perform_batch(const struct cw_entry *entry, CUstream stream, bool copies, size_t count,
                         item_translation *translate, const void *list)
{
    struct cw_step alone = {0};
    struct cw_step *steps = count <= BATCH_MAX ? calloc(count + 1, sizeof *steps) : NULL;
    struct cw_step *first = steps ? steps : &alone;
    first->op.kind = CW_OP_USE;
    first->op.refusal.is_finding = copies;
    cw_on_stream(&first->op, stream);
    for (size_t i = 0; steps && i < count; i++) {
        translate(&steps[i + 1].op, list, i);
        steps[i + 1].op.move.unordered = UINT64_MAX;
        steps[i + 1].op.item = (uint32_t)i + 1;
        steps[i + 1].op.async = true;
        steps[i + 1].op.refusal.may_be_probe =
            true; /* the call answers for a refusal, not each item */
    }
    if (steps)
        cw_find_conflict(steps + 1, count);
    int status = cw_perform(entry, first, steps ? count + 1 : 1);
    if (!steps && !status)
        cw_note(true, "a batch of more than %d items was neither checked nor counted", BATCH_MAX);
    free(steps);
    return status;
}

struct ranges {
    const CUdeviceptr *to, *from;
    const size_t *sizes;
    /* Each of the attributes holds from its start up to the next one's. */
    const CUmemcpyAttributes *attributes;
    const size_t *attribute_starts;
    size_t attribute_count;
};

static bool is_read_in_call(const struct ranges *ranges, size_t index)
{
    size_t first = 0,
           end = ranges->attributes && ranges->attribute_starts ? ranges->attribute_count : 0;
    while (end - first > 1) {
        size_t middle = first + (end - first) / 2;
        *(ranges->attribute_starts[middle] <= index ? &first : &end) = middle;
    }
    return end &&
           ranges->attributes[first].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
}

static void copy_item(struct cw_op *op, const void *list, size_t index)
{
    const struct ranges *ranges = list;
    cw_copies(op, cw_at(CW_ANYWHERE, ranges->to[index]), cw_at(CW_ANYWHERE, ranges->from[index]),
              cw_linear(ranges->sizes[index]));
    op->move.reads_in_call = is_read_in_call(ranges, index);
}

static int perform_copies(const struct cw_entry *entry, struct ranges ranges, size_t count,
                          CUstream stream)
{
    bool listed = ranges.to && ranges.from && ranges.sizes;
    return perform_batch(entry, stream, true, listed ? count : 0, copy_item, &ranges);
}

#define COPY_LISTS                                                                  \
    (CUdeviceptr *, to), (CUdeviceptr *, from), (size_t *, sizes), (size_t, count), \
        (CUmemcpyAttributes *, attributes), (size_t *, attribute_starts),           \
        (size_t, attribute_count)

#define THE_COPY_LISTS                                                                   \
    (struct ranges)                                                                      \
    {                                                                                    \
        a->to, a->from, a->sizes, a->attributes, a->attribute_starts, a->attribute_count \
    }

CW_CUSTOM_HOOK_LOOSE(cuMemcpyBatchAsync, COPY_LISTS, (size_t *, failed), (CUstream, stream))
{
    return perform_copies(entry, THE_COPY_LISTS, a->count, a->stream);
}

CW_CUSTOM_HOOK_LOOSE(cuMemcpyBatchAsync_v2, COPY_LISTS, (CUstream, stream))
{
    return perform_copies(entry, THE_COPY_LISTS, a->count, a->stream);
}

CW_HOOK_LOOSE(cuMemcpyWithAttributesAsync, (CUdeviceptr, to), (CUdeviceptr, from), (size_t, bytes),
              (CUmemcpyAttributes *, attributes), (CUstream, stream))
{
    copy_item(op, &(struct ranges){&a->to, &a->from, &a->bytes, a->attributes, &(size_t){0}, 1}, 0);
    cw_on_stream(op, a->stream);
}

static void set_operand(struct cw_side *side, const CUmemcpy3DOperand *operand)
{
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        CUoffset3D at = operand->op.array.offset;
        side->region = (struct cw_region){
            CW_IN_ARRAY, CW_ADDRESS(operand->op.array.array), at.x, at.y, at.z, 0, 0};
    } else {
        side->region = (struct cw_region){.address = operand->op.ptr.ptr,
                                          .pitch = operand->op.ptr.rowLength,
                                          .slice_rows = operand->op.ptr.layerHeight};
    }
    side->x_in_elements = side->pitch_in_elements = true;
}

static void volume_item(struct cw_op *op, const void *list, size_t index)
{
    const CUDA_MEMCPY3D_BATCH_OP *item = (const CUDA_MEMCPY3D_BATCH_OP *)list + index;
    op->kind = CW_OP_COPY;
    op->move.shaped = op->move.width_in_elements = true;
    op->move.extent =
        (struct cw_extent){item->extent.width, item->extent.height, item->extent.depth};
    set_operand(&op->move.to, &item->dst);
    set_operand(&op->move.from, &item->src);
    op->move.reads_in_call = item->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
}

CW_CUSTOM_HOOK_LOOSE(cuMemcpy3DBatchAsync, (size_t, count), (CUDA_MEMCPY3D_BATCH_OP *, list),
                     (size_t *, failed), (unsigned long long, flags), (CUstream, stream))
{
    return perform_batch(entry, a->stream, true, a->list ? a->count : 0, volume_item, a->list);
}

CW_CUSTOM_HOOK_LOOSE(cuMemcpy3DBatchAsync_v2, (size_t, count), (CUDA_MEMCPY3D_BATCH_OP *, list),
                     (unsigned long long, flags), (CUstream, stream))
{
    return perform_batch(entry, a->stream, true, a->list ? a->count : 0, volume_item, a->list);
}

CW_HOOK_LOOSE(cuMemcpy3DWithAttributesAsync, (CUDA_MEMCPY3D_BATCH_OP *, copy),
              (unsigned long long, flags), (CUstream, stream))
{
    op->kind = CW_OP_COPY;
    cw_on_stream(op, a->stream);
    if (a->copy)
        volume_item(op, a->copy, 0);
    else
        op->refusal.defect = CW_MISTAKE_null_parameters;
}

static void range_item(struct cw_op *op, const void *list, size_t index)
{
    const struct ranges *ranges = list;
    cw_uses(op, ranges->to[index], ranges->sizes[index]);
}

static int perform_uses(const struct cw_entry *entry, const CUdeviceptr *starts,
                        const size_t *sizes, size_t count, CUstream stream)
{
    return perform_batch(entry, stream, false, starts && sizes ? count : 0, range_item,
                         &(struct ranges){.to = starts, .sizes = sizes});
}

#define RANGE_LISTS (CUdeviceptr *, starts), (size_t *, sizes), (size_t, count)
#define PLACE_LISTS (CUmemLocation *, places), (size_t *, place_starts), (size_t, place_count)

CW_CUSTOM_HOOK_LOOSE(cuMemPrefetchBatchAsync, RANGE_LISTS, PLACE_LISTS, (unsigned long long, flags),
                     (CUstream, stream))
{
    return perform_uses(entry, a->starts, a->sizes, a->count, a->stream);
}

CW_CUSTOM_HOOK_LOOSE(cuMemDiscardAndPrefetchBatchAsync, RANGE_LISTS, PLACE_LISTS,
                     (unsigned long long, flags), (CUstream, stream))
{
    return perform_uses(entry, a->starts, a->sizes, a->count, a->stream);
}

CW_CUSTOM_HOOK_LOOSE(cuMemDiscardBatchAsync, RANGE_LISTS, (unsigned long long, flags),
                     (CUstream, stream))
{
    return perform_uses(entry, a->starts, a->sizes, a->count, a->stream);
}
