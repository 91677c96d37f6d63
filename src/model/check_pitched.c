/* Uses of a pitched block that CUDA accepts, and that are probably not what was meant. */
#include "model/internal.h"

static const struct cw_shape *pitched_shape(const struct cw_resolved *resolved)
{
    const struct cw_block *block = resolved->block;
    bool usable = block && block->life != CW_FREED && resolved->has_span;
    return usable && block->shape && block->shape->pitch ? block->shape : NULL;
}

static uint64_t all_rows(struct cw_extent extent)
{
    return cw_at_least_one(extent.height) * cw_at_least_one(extent.depth);
}

static enum cw_verdict check_linear(const struct cw_check *check, const struct cw_move *move,
                                    const struct cw_resolved *resolved)
{
    const struct cw_shape *shape = resolved->block->shape;
    uint64_t rows = all_rows(shape->extent), bytes = move->extent.width;
    if (resolved->span.first != resolved->block->address || bytes != rows * shape->extent.width ||
        bytes <= shape->pitch || bytes % shape->pitch == 0)
        return CW_CLEAN;
    CW_FOUND_AT(check->finding, resolved, padding_ignored, {shape->extent.width, rows, 1});
    return CW_GUILTY;
}

enum cw_verdict cw_check_pitched_use(const struct cw_check *check, const struct cw_move *move,
                                     const struct cw_resolved *resolved)
{
    const struct cw_shape *shape = pitched_shape(resolved);
    const struct cw_span *span = &resolved->span;
    uint64_t bytes;
    if (!shape || check->op->kind == CW_OP_USE || all_rows(shape->extent) == 1 ||
        (cw_extent_bytes(move->extent, &bytes) && bytes == resolved->block->bytes))
        return CW_CLEAN;
    if (all_rows(move->extent) == 1 && !resolved->region.y && !resolved->region.z)
        return check_linear(check, move, resolved);
    if ((move->extent.height > 1 || resolved->region.y) && span->pitch % shape->pitch) {
        CW_FOUND_AT(check->finding, resolved, other_pitch, span->pitch);
        return CW_GUILTY;
    }
    if (shape->extent.depth > 1 && span->slice_pitch % (shape->pitch * shape->extent.height)) {
        CW_FOUND_AT(check->finding, resolved, other_slice_rows, span->slice_pitch / shape->pitch);
        return CW_GUILTY;
    }
    return CW_CLEAN;
}

void cw_note_coverage(const struct cw_op *op, const struct cw_move *move,
                      const struct cw_resolved *resolved)
{
    if (!pitched_shape(resolved))
        return;
    struct cw_shape *shape = resolved->block->shape;
    struct cw_coverage *coverage = op->kind == CW_OP_COPY ? &shape->copies : &shape->fills;
    uint64_t width = move->extent.width, row = shape->extent.width;
    uint64_t column = (resolved->span.first - resolved->block->address) % shape->pitch;
    bool own_pitch = move->extent.height == 1 || resolved->span.pitch % shape->pitch == 0;
    coverage->wide |= column + width > row / 4 || !own_pitch;
    if (coverage->wide)
        return;
    if (column + width > coverage->reach)
        coverage->reach = column + width;
    if (column || (width * 4 != row && width * 8 != row && width * 16 != row))
        return;
    if (width > coverage->width)
        *coverage = (struct cw_coverage){
            .width = width, .reach = coverage->reach, .stack = op->stack, .call = op->call};
    uint64_t first = (resolved->span.first - resolved->block->address) / shape->pitch;
    uint64_t end = first + all_rows(move->extent);
    bool gapless = (resolved->span.end - resolved->block->address) / shape->pitch == end - 1;
    if (width == coverage->width && gapless && first <= coverage->rows && end > coverage->rows)
        coverage->rows = end;
}

static void judge(const struct cw_block *block, const struct cw_coverage *coverage,
                  const struct cw_observer *observer)
{
    if (coverage->wide || coverage->reach > coverage->width || coverage->rows < 2 ||
        coverage->rows < all_rows(block->shape->extent))
        return;
    struct cw_finding finding = {.call = coverage->call, .stack = coverage->stack};
    CW_FOUND(&finding, partial_rows, coverage->width, coverage == &block->shape->copies);
    cw_finding_locate(&finding, block->address, block);
    observer->found(observer->data, &finding);
}

void cw_judge_coverage(struct cw_block *block, const struct cw_observer *observer)
{
    if (!block->shape)
        return;
    judge(block, &block->shape->copies, observer);
    judge(block, &block->shape->fills, observer);
    block->shape->copies.wide = block->shape->fills.wide = true;
}
