/* Whether a region can be, and whether it stays inside its block, array or symbol. */

#include "model/internal.h"

/* cudaDevAttrMaxPitch, the same on every device so far. */
#define PITCH_MAX INT32_MAX

static bool has_rows(const struct cw_move *move, const struct cw_region *region)
{
    return move->extent.height > 1 || move->extent.depth > 1 || region->y || region->z;
}

static bool leaves_block(const struct cw_resolved *resolved)
{
    return !resolved->has_span ||
           (resolved->block && resolved->span.end > cw_block_end(resolved->block));
}

static enum cw_verdict check_pitch(const struct cw_check *check, const struct cw_move *move,
                                   const struct cw_resolved *resolved)
{
    const struct cw_region *region = &resolved->region;
    uint64_t pitch = region->pitch, width = move->extent.width;
    bool refused = check->op->outcome == CW_BAD_ARGUMENT, rows = has_rows(move, region);
    if (pitch > PITCH_MAX && (refused || (rows && leaves_block(resolved)))) {
        CW_FOUND_AT(check->finding, resolved, pitch_out_of_range, pitch, PITCH_MAX);
        return CW_GUILTY;
    }
    bool certain = pitch && move->extent.height > 1;
    if (pitch < width && (certain || (refused && (rows || pitch)))) {
        CW_FOUND_AT(check->finding, resolved, pitch_below_width, pitch, width);
        return CW_GUILTY;
    }
    if (refused && pitch >= width && region->x > pitch - width && !leaves_block(resolved)) {
        CW_FOUND_AT(check->finding, resolved, rows_beyond_pitch, pitch, width, region->x);
        return CW_GUILTY;
    }
    return CW_CLEAN;
}

static enum cw_verdict check_slice_rows(const struct cw_check *check, const struct cw_move *move,
                                        const struct cw_resolved *resolved)
{
    const struct cw_region *region = &resolved->region;
    uint64_t rows = region->slice_rows, height = move->extent.height;
    bool slices = move->extent.depth > 1 || region->z;
    bool refused = check->op->outcome == CW_BAD_ARGUMENT;
    bool certain = rows && rows < height && move->extent.depth > 1;
    bool too_few = rows < height || (region->y > rows - height && !leaves_block(resolved));
    if (!certain && !(refused && too_few && (slices || rows)))
        return CW_CLEAN;
    CW_FOUND_AT(check->finding, resolved, short_slices, rows, region->y + height);
    return CW_GUILTY;
}

static enum cw_verdict check_origin(const struct cw_check *check,
                                    const struct cw_resolved *resolved)
{
    const uint64_t origin[] = {resolved->region.x, resolved->region.y, resolved->region.z};
    for (int i = 0; i < 3; i++) {
        if (origin[i] <= INT64_MAX)
            continue;
        CW_FOUND_AT(check->finding, resolved, negative_offset, check->op->move.shaped ? i : -1,
                    origin[i]);
        return CW_GUILTY;
    }
    return CW_CLEAN;
}

enum cw_verdict cw_check_layout(const struct cw_check *check, const struct cw_move *move,
                                const struct cw_resolved *resolved)
{
    enum cw_verdict verdict = check_origin(check, resolved);
    if (verdict != CW_CLEAN || resolved->region.place == CW_IN_ARRAY)
        return verdict;
    if (check->op->move.shaped && (verdict = check_pitch(check, move, resolved)) == CW_CLEAN)
        verdict = check_slice_rows(check, move, resolved);
    if (verdict != CW_CLEAN || resolved->has_span)
        return verdict;
    CW_FOUND_AT(check->finding, resolved, wrapping_region, move->extent);
    return CW_GUILTY;
}

static uint64_t overrun(uint64_t start, uint64_t length, uint64_t limit)
{
    uint64_t end;
    if (__builtin_add_overflow(start, length, &end))
        end = UINT64_MAX;
    return end > limit ? end - limit : 0;
}

static enum cw_verdict check_alignment(const struct cw_check *check, const struct cw_move *move,
                                       const struct cw_resolved *resolved)
{
    uint32_t element = resolved->block->shape->element_bytes;
    if (check->op->outcome != CW_BAD_ARGUMENT ||
        (move->extent.width % element == 0 && resolved->region.x % element == 0))
        return CW_CLEAN;
    CW_FOUND_AT(check->finding, resolved, split_element, move->extent.width, resolved->region.x);
    return CW_GUILTY;
}

static enum cw_verdict check_array(const struct cw_check *check, const struct cw_move *move,
                                   const struct cw_resolved *resolved)
{
    const struct cw_shape *shape = resolved->block->shape;
    if (!shape || !shape->element_bytes)
        return CW_CLEAN;
    const struct cw_region *region = &resolved->region;
    struct cw_extent extent = move->extent;
    struct cw_extent size = {shape->extent.width, cw_at_least_one(shape->extent.height),
                             cw_at_least_one(shape->extent.depth)};
    bool wraps = resolved->side->wraps && region->x < size.width && region->y < size.height;
    struct cw_mistake_array_overrun found = {.extent = extent, .origin = *region};
    if (wraps && (found.amount = overrun(region->y * size.width + region->x, extent.width,
                                         size.width * size.height)))
        found.edge = CW_LAST_BYTE;
    else if (!wraps && (found.amount = overrun(region->x, extent.width, size.width)))
        found.edge = CW_RIGHT_EDGE;
    else if ((found.amount = overrun(region->y, extent.height, size.height)))
        found.edge = CW_BOTTOM_ROW;
    else if ((found.amount = overrun(region->z, extent.depth, size.depth)))
        found.edge = CW_LAST_SLICE;
    else
        return check_alignment(check, move, resolved);
    if (check->op->move.width_in_elements && shape->element_bytes > 1 &&
        overrun(region->x, extent.width, size.width)) {
        found.elements = check->op->move.extent.width;
        found.first_element = resolved->side->region.x;
    }
    cw_found_near(check->finding, CW_MISTAKE_array_overrun, resolved, resolved->block);
    check->finding->array_overrun = found;
    return CW_GUILTY;
}

/* Mappings that touch are one stretch of memory. */
static uint64_t usable_end(const struct cw_model *model, const struct cw_block *block,
                           uint64_t need)
{
    uint64_t end = cw_block_end(block);
    while (block->kind == CW_MEMORY_MAPPING && end < need) {
        block = cw_registry_at(&model->registry, CW_SPACE_ADDRESS, end);
        if (!block || block->kind != CW_MEMORY_MAPPING || block->life == CW_FREED)
            break;
        end = cw_block_end(block);
    }
    return end;
}

enum cw_verdict cw_check_bounds(const struct cw_check *check, const struct cw_move *move,
                                const struct cw_resolved *resolved)
{
    const struct cw_block *block = resolved->block;
    if (!block)
        return CW_CLEAN;
    if (resolved->region.place == CW_IN_ARRAY)
        return cw_memory_is_array(block->kind) ? check_array(check, move, resolved) : CW_CLEAN;
    uint64_t end = usable_end(check->model, block, resolved->span.end);
    if (resolved->span.end <= end)
        return CW_CLEAN;
    CW_FOUND_AT(check->finding, resolved, overrun, resolved->span, end,
                check->op->kind == CW_OP_FILL, resolved->side->symbol_name);
    /* Behind these lies memory that may be the program's too, so CUDA has the last word. */
    bool open_ended = block->kind == CW_MEMORY_REGISTERED || block->kind == CW_MEMORY_MAPPING ||
                      block->kind == CW_MEMORY_GRAPHICS || check->op->kind == CW_OP_USE;
    return open_ended ? cw_if_refused(check->op) : CW_GUILTY;
}
