/* What a tensor has beyond any other piece: a segment that it marks, and a stream. */
#include "model/internal.h"

static void mark_segment(struct cw_block *segment, uint16_t flags, enum cw_call framework)
{
    segment->flags |= flags;
    if (framework)
        segment->framework = (uint16_t)framework;
}

static void mark_segments(struct cw_model *model, uint64_t address, uint64_t bytes, uint16_t flags,
                          enum cw_call framework)
{
    struct cw_block *segment;
    for (uint64_t end = address + bytes;
         (segment = cw_registry_first_in(&model->registry, CW_SPACE_ADDRESS, address, end));
         address = segment->address + cw_at_least_one(segment->bytes))
        mark_segment(segment, flags, framework);
}

void cw_model_mark_graph_pool(struct cw_model *model, uint64_t address, uint64_t bytes)
{
    mark_segments(model, address, bytes, CW_BLOCK_GRAPH_POOL, CW_CALL_NONE);
}

void cw_tensor_begins(struct cw_model *model, struct cw_block *tensor, const struct cw_op *op)
{
    struct cw_totals *totals = &model->totals;
    tensor->stream = op->stream;
    tensor->rounding = op->alloc.rounding;
    if (tensor->kind == CW_MEMORY_TENSOR)
        totals->live_tensor_bytes += tensor->bytes;
    if (totals->live_tensor_bytes > totals->peak_tensor_bytes)
        totals->peak_tensor_bytes = totals->live_tensor_bytes;

    struct cw_block *segment =
        cw_registry_holding(&model->registry, CW_SPACE_ADDRESS, tensor->address);
    if (!segment || segment->life == CW_FREED)
        return;
    uint16_t marks = CW_BLOCK_HAS_TENSORS | (tensor->flags & CW_BLOCK_GRAPH_POOL);
    mark_segment(segment, marks, op->call);
    /* An expandable segment is many mappings in a row. */
    if (cw_block_end(tensor) > cw_block_end(segment))
        mark_segments(model, tensor->address, tensor->bytes, marks, op->call);
    tensor->context = segment->context;
    tensor->flags |= segment->flags & CW_BLOCK_GRAPH_POOL;
    if (cw_host_can_reach(segment))
        tensor->flags |= CW_BLOCK_ON_HOST;
}

/* The cache may itself wait for uses on other streams, so a free is not checked against them. */
void cw_tensor_ends(struct cw_model *model, struct cw_block *tensor)
{
    int lane = tensor->born.lane;
    if (tensor->born.tick && model->order.lanes[lane].key.handle == tensor->stream)
        tensor->born = cw_order_issue(&model->order, lane, CW_PLAIN_WORK);
}
