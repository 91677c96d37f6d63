/* Whether a region can be, and whether it stays inside its block, array or symbol. */
#include <inttypes.h>

#include "model/describe.h"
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

static enum cw_verdict with_block(const struct cw_check *check, const struct cw_resolved *resolved,
                                  enum cw_verdict verdict)
{
    const struct cw_block *block = resolved->block;
    if (block && block->shape && block->shape->pitch)
        cw_finding_add(check->finding, 0, "The block's own pitch is %s.",
                       CW_BYTES(block->shape->pitch));
    if (block)
        cw_describe_block(check->finding, NULL, block);
    return verdict;
}

static enum cw_verdict check_pitch(const struct cw_check *check, const struct cw_move *move,
                                   const struct cw_resolved *resolved)
{
    const struct cw_region *region = &resolved->region;
    uint64_t pitch = region->pitch, width = move->extent.width;
    bool refused = check->op->outcome == CW_BAD_ARGUMENT, rows = has_rows(move, region);
    if (pitch > PITCH_MAX && (refused || (rows && leaves_block(resolved)))) {
        bool negative = pitch > INT64_MAX;
        cw_finding_set(check->finding, CW_RULE_BAD_PITCH,
                       "the %s pitch of %s is %s%s, outside CUDA's range of 1 to %s",
                       resolved->role, check->call, negative ? "-" : "",
                       CW_NUMBER(negative ? -pitch : pitch), CW_NUMBER(PITCH_MAX));
        return with_block(check, resolved, CW_GUILTY);
    }
    bool certain = pitch && move->extent.height > 1;
    if (pitch < width && (certain || (refused && (rows || pitch)))) {
        cw_finding_set(check->finding, CW_RULE_BAD_PITCH,
                       "the %s pitch of %s is %s, less than the width of %s", resolved->role,
                       check->call, CW_BYTES(pitch), CW_BYTES(width));
        cw_finding_add(check->finding, 0,
                       "A pitch is the distance from one row to the next, in bytes, not elements.");
        return with_block(check, resolved, CW_GUILTY);
    }
    if (refused && pitch >= width && region->x > pitch - width && !leaves_block(resolved)) {
        cw_finding_set(check->finding, CW_RULE_BAD_PITCH,
                       "the %s rows of %s, %s from byte %s on, do not fit their pitch of %s",
                       resolved->role, check->call, CW_BYTES(width), CW_NUMBER(region->x),
                       CW_NUMBER(pitch));
        return with_block(check, resolved, CW_GUILTY);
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
    cw_finding_set(check->finding, CW_RULE_BAD_EXTENT,
                   "the %s slices of %s are said to have %s, and it needs %s in each",
                   resolved->role, check->call, CW_COUNT(rows, "row"),
                   CW_NUMBER(region->y + height));
    cw_finding_add(check->finding, 0,
                   "A pitched pointer's ysize (srcHeight or dstHeight in the driver's calls) is "
                   "the number of rows from one slice to the next.");
    return with_block(check, resolved, CW_GUILTY);
}

static enum cw_verdict check_origin(const struct cw_check *check,
                                    const struct cw_resolved *resolved)
{
    const uint64_t origin[] = {resolved->region.x, resolved->region.y, resolved->region.z};
    for (int i = 0; i < 3; i++) {
        if (origin[i] <= INT64_MAX)
            continue;
        cw_finding_set(check->finding, CW_RULE_SIZE_OVERFLOW, "the %s offset%s of %s is -%s",
                       resolved->role,
                       check->op->move.shaped ? (const char *[]){" x", " y", " z"}[i] : "",
                       check->call, CW_NUMBER(-origin[i]));
        return with_block(check, resolved, CW_GUILTY);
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
    cw_finding_set(check->finding, CW_RULE_SIZE_OVERFLOW,
                   "the %s of %s runs past the highest address there is", resolved->role,
                   check->call);
    cw_finding_add(check->finding, 0, "It has %s, and starts at 0x%" PRIx64 ".",
                   CW_EXTENT(move->extent), resolved->region.address);
    return with_block(check, resolved, CW_GUILTY);
}

static void set_overrun(const struct cw_check *check, const struct cw_resolved *resolved,
                        const char *amount, const char *edge, const char *noun)
{
    const char *verb = resolved->writes ? "writes" : "reads";
    bool use = check->op->kind == CW_OP_USE;
    cw_finding_set(check->finding, CW_RULE_OUT_OF_BOUNDS, "%s %s %s past the %s of its %s%s",
                   check->call, use ? "reaches" : verb, amount, edge,
                   use ? cw_memory_noun(resolved->block->kind) : resolved->role, noun);
}

static const char *op_noun(const struct cw_op *op)
{
    if (op->kind == CW_OP_USE)
        return "range";
    return op->kind == CW_OP_COPY ? "copy" : "fill";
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
    cw_finding_set(check->finding, CW_RULE_BAD_EXTENT,
                   "%s takes %s from byte %s of a row, which splits an element of its %s array",
                   check->call, CW_BYTES(move->extent.width), CW_NUMBER(resolved->region.x),
                   resolved->role);
    return with_block(check, resolved, CW_GUILTY);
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
    uint64_t over;
    if (wraps && (over = overrun(region->y * size.width + region->x, extent.width,
                                 size.width * size.height)))
        set_overrun(check, resolved, CW_BYTES(over), "end", " array");
    else if (!wraps && (over = overrun(region->x, extent.width, size.width)))
        set_overrun(check, resolved, CW_BYTES(over), "right edge", " array");
    else if ((over = overrun(region->y, extent.height, size.height)))
        set_overrun(check, resolved, CW_COUNT(over, "row"), "bottom", " array");
    else if ((over = overrun(region->z, extent.depth, size.depth)))
        set_overrun(check, resolved, CW_COUNT(over, "slice"), "end", " array");
    else
        return check_alignment(check, move, resolved);
    cw_finding_add(check->finding, 0,
                   "The copy has %s, from byte %s of row %s of slice %s. The array has %s.",
                   CW_EXTENT(extent), CW_NUMBER(region->x), CW_NUMBER(region->y),
                   CW_NUMBER(region->z), CW_EXTENT(size));
    if (check->op->move.width_in_elements && shape->element_bytes > 1 &&
        overrun(region->x, extent.width, size.width))
        cw_finding_add(check->finding, 0,
                       "With an array, a width or an x counts elements, not bytes: the call asks "
                       "for %s from element %s on.",
                       CW_COUNT(check->op->move.extent.width, "element"),
                       CW_NUMBER(resolved->side->region.x));
    return with_block(check, resolved, CW_GUILTY);
}

static void explain_rows(const struct cw_check *check, const struct cw_move *move,
                         const struct cw_resolved *resolved, uint64_t room)
{
    const struct cw_span *span = &resolved->span;
    struct cw_extent extent = move->extent;
    uint64_t slice_length = (extent.height - 1) * span->pitch + extent.width;
    bool slices = extent.depth > 1;
    uint64_t length = slices ? slice_length : extent.width;
    uint64_t step = cw_at_least_one(slices ? span->slice_pitch : span->pitch);
    uint64_t fitting = room < length ? 0 : (room - length) / step + 1;
    bool from_start = span->first == resolved->block->address;
    cw_finding_add(
        check->finding, 0, "The %s has %s, %s apart. %s%s%s holds %s.", op_noun(check->op),
        CW_EXTENT(extent), CW_BYTES(step), from_start ? "The block" : "From offset ",
        from_start ? "" : CW_NUMBER(span->first - resolved->block->address),
        from_start ? "" : " on, the block", CW_COUNT(fitting, slices ? "such slice" : "such row"));
}

static void explain_overrun(const struct cw_check *check, const struct cw_move *move,
                            const struct cw_resolved *resolved, uint64_t end)
{
    const struct cw_block *block = resolved->block;
    uint64_t first = resolved->span.first, room = end > first ? end - first : 0;
    uint64_t width = move->extent.width;
    if (move->extent.height > 1 || move->extent.depth > 1) {
        explain_rows(check, move, resolved, room);
        return;
    }
    cw_finding_add(check->finding, 0, "The %s is %s long and starts at offset %s, which leaves %s.",
                   op_noun(check->op), CW_BYTES(width), CW_NUMBER(first - block->address),
                   CW_NUMBER(room));
    uint64_t ratio = room && width % room == 0 ? width / room : 0;
    if (first == block->address && (ratio == 2 || ratio == 4 || ratio == 8 || ratio == 16))
        cw_finding_add(check->finding, 0,
                       "That is exactly %" PRIu64 " times the %s: one of the two sizes may lack a "
                       "sizeof, or have one too many.",
                       ratio, cw_memory_noun(block->kind));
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
        return cw_is_array(block) ? check_array(check, move, resolved) : CW_CLEAN;
    uint64_t end = usable_end(check->model, block, resolved->span.end);
    if (resolved->span.end <= end)
        return CW_CLEAN;
    set_overrun(check, resolved, CW_BYTES(resolved->span.end - end), "end",
                block->kind == CW_MEMORY_SYMBOL && check->op->kind != CW_OP_USE ? " symbol" : "");
    explain_overrun(check, move, resolved, end);
    if (block->kind == CW_MEMORY_REGISTERED)
        cw_finding_add(check->finding, 0,
                       "CUDA takes only copies that lie within one registered range, or outside "
                       "all of them.");
    cw_describe_block(check->finding, resolved->side->symbol_name, block);
    /* Behind these lies memory that may be the program's too, so CUDA has the last word. */
    bool open_ended = block->kind == CW_MEMORY_REGISTERED || block->kind == CW_MEMORY_MAPPING ||
                      block->kind == CW_MEMORY_GRAPHICS || check->op->kind == CW_OP_USE;
    return open_ended ? cw_if_refused(check->op) : CW_GUILTY;
}
