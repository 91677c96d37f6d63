#include "hooks/ops.h"

#include "model/hazards.h"

void cw_allocates(struct cw_step *step, enum cw_memory kind, const void *out, uint64_t bytes)
{
    struct cw_op *op = &step->op;
    op->kind = CW_OP_ALLOC;
    op->memory = kind;
    op->bytes = bytes;
    step->address_out = out;
    if (!out)
        op->refusal.defect = CW_MISTAKE_null_result;
}

void cw_allocates_in_context(struct cw_step *step, enum cw_memory kind, const void *out,
                             uint64_t bytes)
{
    cw_allocates(step, kind, out, bytes);
    step->in_context = true;
}

void cw_frees(struct cw_op *op, enum cw_memory kind, uint32_t also, uint64_t address)
{
    op->kind = CW_OP_FREE;
    op->memory = kind;
    op->free.kinds = 1U << kind | also;
    op->address = address;
    op->refusal.may_be_probe = !address; /* destructors free nothing, and ignore the answer */
}

void cw_frees_and_waits(struct cw_op *op, enum cw_memory kind, uint32_t also, uint64_t address)
{
    cw_frees(op, kind, also, address);
    op->joins_all = true;
}

void cw_frees_children(struct cw_op *op, uint64_t parent)
{
    op->kind = CW_OP_FREE;
    op->memory = CW_MEMORY_ARRAY_VIEW;
    op->free.children = op->refusal.may_be_probe = true;
    op->address = parent;
}

void cw_uses(struct cw_op *op, uint64_t address, uint64_t bytes)
{
    op->kind = CW_OP_USE;
    op->move.to.region = cw_at(CW_ANYWHERE, address);
    op->move.extent = cw_linear(bytes);
}

void cw_needs(struct cw_op *op, enum cw_memory kind, uint64_t handle)
{
    op->needed.kind = kind;
    op->needed.handle = handle;
}

void cw_on_stream(struct cw_op *op, const void *stream)
{
    op->async = true;
    op->stream = (uint64_t)stream;
}

void cw_orders(struct cw_op *op, enum cw_ordering what, uint64_t event, enum cw_work work)
{
    op->kind = CW_OP_ORDER;
    op->address = event;
    op->order = (struct cw_order_op){.what = what, .work = work};
}

void cw_find_conflict(struct cw_step *steps, size_t count)
{
    struct cw_items items;
    items.known = 0;
    for (size_t i = 0; i < count && !cw_items_compare(&items, &steps[i].op); i++)
        continue;
}

void cw_copies(struct cw_op *op, struct cw_region to, struct cw_region from,
               struct cw_extent extent)
{
    op->kind = CW_OP_COPY;
    op->move.to.region = to;
    op->move.from.region = from;
    op->move.extent = extent;
}

static void place_side(struct cw_op *op, struct cw_region *region, bool on_host)
{
    if (region->place == CW_ANYWHERE)
        region->place = on_host ? CW_ON_HOST : CW_ON_DEVICE;
    else if (on_host)
        op->refusal.defect =
            region->place == CW_IN_ARRAY ? CW_MISTAKE_array_on_host : CW_MISTAKE_symbol_on_host;
}

void cw_with_kind(struct cw_op *op, enum cudaMemcpyKind kind)
{
    if ((unsigned)kind > cudaMemcpyDefault)
        op->refusal.defect = CW_MISTAKE_unknown_kind;
    if ((unsigned)kind >= cudaMemcpyDefault)
        return;
    op->move.kind_stated = true;
    place_side(op, &op->move.to.region,
               kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost);
    place_side(op, &op->move.from.region,
               kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice);
}

/* A count that wraps when it is turned into bytes must still look absurd. */
static uint64_t in_bytes(uint64_t count, unsigned size)
{
    return count > INT64_MAX / 4 ? count : count * size;
}

void cw_fills(struct cw_op *op, uint64_t address, uint64_t value, uint64_t count, unsigned size)
{
    op->kind = CW_OP_FILL;
    op->move.to.region = cw_at(CW_ON_DEVICE, address);
    op->move.extent = cw_linear(in_bytes(count, size));
    op->move.value = (int32_t)value;
    if (size > 1 && address % size)
        op->refusal.defect = CW_MISTAKE_misaligned_fill;
}

void cw_fills_2d(struct cw_op *op, uint64_t address, uint64_t pitch, uint64_t value, uint64_t width,
                 uint64_t height, unsigned size)
{
    cw_fills(op, address, value, width, size);
    op->move.shaped = true;
    op->move.to.region.pitch = pitch;
    op->move.extent.height = height;
    if (size > 1 && pitch % size && height > 1)
        op->refusal.defect = CW_MISTAKE_misaligned_pitch;
}
