/* Sizes and dimensions that cannot be. */
#include <inttypes.h>

#include "model/describe.h"
#include "model/internal.h"

static const char *const dimension_names[] = {"width", "height", "depth"};

static enum cw_verdict absurd(const struct cw_check *check, const char *what, uint64_t size)
{
    bool negative = size > INT64_MAX;
    cw_finding_set(check->finding, CW_RULE_SIZE_OVERFLOW, "%s is given a %s of %s%s", check->call,
                   what, negative ? "-" : "", CW_NUMBER(negative ? -size : size));
    cw_finding_add(check->finding, 0,
                   "As a size_t that is %s. Look for an int that overflowed, or a subtraction that "
                   "went below zero, and do the arithmetic in size_t.",
                   CW_NUMBER(size));
    return CW_GUILTY;
}

enum cw_verdict cw_check_sizes(const struct cw_check *check, struct cw_extent extent, bool shaped)
{
    const uint64_t sizes[] = {extent.width, extent.height, extent.depth};
    for (int i = 0; i < 3; i++) {
        if (sizes[i] >= CW_ABSURD_SIZE)
            return absurd(check, shaped ? dimension_names[i] : "size", sizes[i]);
    }
    uint64_t bytes;
    if (cw_extent_bytes(extent, &bytes))
        return CW_CLEAN;
    cw_finding_set(check->finding, CW_RULE_SIZE_OVERFLOW,
                   "%s is given %s, which is more than 64 bits can count", check->call,
                   CW_EXTENT(extent));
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
        cw_finding_set(check->finding, CW_RULE_BAD_EXTENT,
                       "%s asks for a %s of %s, and the device allows such an array %s",
                       check->call, dimension_names[i], CW_NUMBER(sizes[i]), CW_NUMBER(limits[i]));
        cw_finding_add(check->finding, 0,
                       "The extent is %" PRIu64 " x %" PRIu64 " x %" PRIu64
                       ". An array's width counts elements, not bytes.",
                       sizes[0], sizes[1], sizes[2]);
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
        cw_finding_set(check->finding, CW_RULE_INVALID_POINTER, "%s is given a null pointer",
                       check->call);
        return CW_GUILTY;
    }
    return check_array_extent(check);
}
