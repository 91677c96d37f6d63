/* The arithmetic of rows and slices. One region serves 1D, 2D and 3D calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Width in bytes, height in rows, depth in slices. */
struct cw_extent {
    uint64_t width, height, depth;
};

/* Where a call says that one of its sides is. */
enum cw_place {
    CW_ANYWHERE,
    CW_ON_HOST,
    CW_ON_DEVICE,
    CW_IN_ARRAY,
    CW_IN_SYMBOL
};

/* One side of a copy or fill, as the program stated it. */
struct cw_region {
    enum cw_place place;
    uint64_t address; /* a pointer, an array's handle or a symbol */
    uint64_t x, y, z; /* the origin; x in bytes */
    uint64_t pitch, slice_rows;
};

/* The bytes that a region covers: `extent.depth` slices of `extent.height` rows. */
struct cw_span {
    uint64_t first, end; /* the first byte, and one past the last */
    uint64_t pitch, slice_pitch;
    struct cw_extent extent;
};

static inline uint64_t cw_at_least_one(uint64_t count)
{
    return count ? count : 1;
}

static inline bool cw_extent_is_empty(struct cw_extent extent)
{
    return !extent.width || !extent.height || !extent.depth;
}

/* Both return false if the arithmetic wraps. The extent of a span must not be empty. */
bool cw_extent_bytes(struct cw_extent extent, uint64_t *bytes);
bool cw_region_span(const struct cw_region *region, struct cw_extent extent, struct cw_span *span);

bool cw_span_has_gaps(const struct cw_span *span);

/* Whether two spans share a byte. Past CW_OVERLAP_ROWS_MAX rows in both, only that many are tried.
 */
enum {
    CW_OVERLAP_ROWS_MAX = 1 << 16
};
bool cw_spans_overlap(const struct cw_span *a, const struct cw_span *b);
bool cw_spans_equal(const struct cw_span *a, const struct cw_span *b);
