/* Sizes and dimensions that cannot be. */

#include "model/internal.h"

enum cw_verdict cw_check_sizes(const struct cw_check *check, struct cw_extent extent, bool shaped)
{
    const uint64_t sizes[] = {extent.width, extent.height, extent.depth};
    for (int i = 0; i < 3; i++) {
        if (sizes[i] < CW_ABSURD_SIZE)
            continue;
        CW_FOUND(check->finding, absurd_size, shaped ? i : -1, sizes[i]);
        return CW_GUILTY;
    }
    uint64_t bytes;
    if (cw_extent_bytes(extent, &bytes))
        return CW_CLEAN;
    CW_FOUND(check->finding, uncountable_extent, extent);
    return CW_GUILTY;
}

static enum cw_verdict check_array_extent(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    uint64_t width = op->alloc.extent.width / cw_at_least_one(op->alloc.element_bytes);
    const uint64_t sizes[] = {width, op->alloc.extent.height, op->alloc.extent.depth};
    const uint64_t limits[] = {op->alloc.limit.width, op->alloc.limit.height,
                               op->alloc.limit.depth};
    for (int i = 0; i < 3; i++) {
        if (!limits[i] || sizes[i] <= limits[i])
            continue;
        CW_FOUND(check->finding, array_too_large, i, {sizes[0], sizes[1], sizes[2]}, limits[i]);
        return CW_GUILTY;
    }
    return CW_CLEAN;
}

enum cw_verdict cw_check_alloc(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    struct cw_extent extent = {op->bytes, 1, 1};
    if (op->alloc.shaped)
        extent =
            (struct cw_extent){op->alloc.extent.width, cw_at_least_one(op->alloc.extent.height),
                               cw_at_least_one(op->alloc.extent.depth)};
    enum cw_verdict verdict = cw_check_sizes(check, extent, op->alloc.shaped);
    if (verdict != CW_CLEAN || op->outcome == CW_PENDING || op->outcome == CW_ACCEPTED)
        return verdict;
    if (op->memory == CW_MEMORY_REGISTERED && !op->address && !check->model->allocation_failed) {
        CW_FOUND(check->finding, null_pointer, 0);
        return CW_GUILTY;
    }
    return check_array_extent(check);
}
