#include "model/region.h"

static bool add_product(uint64_t *sum, uint64_t a, uint64_t b)
{
    uint64_t product;
    return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}

bool cw_extent_bytes(struct cw_extent extent, uint64_t *bytes)
{
    *bytes = 0;
    uint64_t slice = 0;
    return cw_extent_is_empty(extent) || (add_product(&slice, extent.width, extent.height) &&
                                          add_product(bytes, slice, extent.depth));
}

bool cw_region_span(const struct cw_region *region, struct cw_extent extent, struct cw_span *span)
{
    *span = (struct cw_span){.first = region->address, .pitch = region->pitch, .extent = extent};
    bool has_slices = region->z || extent.depth > 1;
    if (has_slices && !add_product(&span->slice_pitch, region->pitch, region->slice_rows))
        return false;
    if (!add_product(&span->first, region->x, 1) ||
        !add_product(&span->first, region->y, span->pitch) ||
        !add_product(&span->first, region->z, span->slice_pitch))
        return false;
    span->end = span->first;
    return add_product(&span->end, extent.width, 1) &&
           add_product(&span->end, extent.height - 1, span->pitch) &&
           add_product(&span->end, extent.depth - 1, span->slice_pitch);
}

bool cw_span_has_gaps(const struct cw_span *span)
{
    uint64_t bytes;
    return !cw_extent_bytes(span->extent, &bytes) || bytes != span->end - span->first;
}

/* The first of some pieces, `step` apart and `length` long, that ends after `offset`. */
static uint64_t first_reaching(uint64_t offset, uint64_t length, uint64_t step)
{
    if (offset < length)
        return 0;
    return step ? (offset - length) / step + 1 : UINT64_MAX;
}

/* Whether the bytes from `first` to `end` touch a row of the span. */
static bool touches(const struct cw_span *span, uint64_t first, uint64_t end)
{
    if (end <= span->first || first >= span->end)
        return false;
    const struct cw_extent *extent = &span->extent;
    uint64_t from = first > span->first ? first - span->first : 0, to = end - span->first;
    uint64_t slice_length = (extent->height - 1) * span->pitch + extent->width;
    uint64_t slices = span->slice_pitch ? extent->depth : 1;
    for (uint64_t z = first_reaching(from, slice_length, span->slice_pitch); z < slices; z++) {
        uint64_t slice = z * span->slice_pitch;
        if (slice >= to)
            break;
        uint64_t y = first_reaching(from > slice ? from - slice : 0, extent->width, span->pitch);
        if (y < extent->height && slice + y * span->pitch < to)
            return true;
    }
    return false;
}

static bool same_steps(const struct cw_span *a, const struct cw_span *b)
{
    return a->pitch == b->pitch && a->slice_pitch == b->slice_pitch;
}

/* Columns side by side in one pitched block are common, and need no walk over their rows. */
static bool in_separate_columns(const struct cw_span *a, const struct cw_span *b)
{
    if (!same_steps(a, b) || !a->pitch)
        return false;
    uint64_t a_column = a->first % a->pitch, b_column = b->first % a->pitch;
    uint64_t gap = b_column >= a_column ? b_column - a_column : a->pitch - (a_column - b_column);
    return gap >= a->extent.width && a->pitch - gap >= b->extent.width;
}

static double rows(const struct cw_span *span)
{
    return (double)span->extent.height * (double)span->extent.depth;
}

bool cw_spans_overlap(const struct cw_span *a, const struct cw_span *b)
{
    if (a->end <= b->first || b->end <= a->first || in_separate_columns(a, b))
        return false;
    if (touches(b, a->first, a->first + a->extent.width) ||
        touches(a, b->first, b->first + b->extent.width))
        return true;
    const struct cw_span *walked = rows(a) <= rows(b) ? a : b, *other = walked == a ? b : a;
    uint64_t left = CW_OVERLAP_ROWS_MAX;
    for (uint64_t z = 0; z < walked->extent.depth && left; z++) {
        for (uint64_t y = 0; y < walked->extent.height && left; y++, left--) {
            uint64_t row = walked->first + z * walked->slice_pitch + y * walked->pitch;
            if (touches(other, row, row + walked->extent.width))
                return true;
        }
    }
    return false;
}

bool cw_spans_equal(const struct cw_span *a, const struct cw_span *b)
{
    return a->first == b->first && a->extent.width == b->extent.width &&
           a->extent.height == b->extent.height && a->extent.depth == b->extent.depth &&
           (a->extent.height == 1 || a->pitch == b->pitch) &&
           (a->extent.depth == 1 || a->slice_pitch == b->slice_pitch);
}
