#include "hooks/rivals.h"

/* A span that cannot be told without the registry stays empty, and so overlaps nothing. */
struct footprint {
    const struct cw_op *op;
    struct cw_span written, read;
};

static struct cw_span span_of(const struct cw_op *op, const struct cw_region *region)
{
    bool in_elements = op->width_in_elements &&
                       (op->to.region.place == CW_IN_ARRAY || op->from.region.place == CW_IN_ARRAY);
    struct cw_span span;
    if (in_elements || region->place == CW_IN_ARRAY || !region->address ||
        cw_extent_is_empty(op->extent) || !cw_region_span(region, op->extent, &span))
        return (struct cw_span){0};
    return span;
}

static bool conflict(const struct footprint *a, const struct footprint *b)
{
    return cw_spans_overlap(&a->written, &b->written) || cw_spans_overlap(&a->written, &b->read) ||
           cw_spans_overlap(&a->read, &b->written);
}

void cw_find_rivals(struct cw_step *steps, size_t count)
{
    uint64_t wanted = 0, known = 0;
    for (size_t i = 0; i < count; i++)
        wanted |= steps[i].beside;
    struct footprint prints[CW_RIVALS_MAX];
    for (struct cw_step *step = steps; wanted && step < steps + count; step++) {
        struct cw_op *op = &step->op;
        uint32_t index = op->item - 1;
        if (index >= CW_RIVALS_MAX || (op->kind != CW_OP_COPY && op->kind != CW_OP_FILL))
            continue;
        prints[index] =
            (struct footprint){op, span_of(op, &op->to.region), span_of(op, &op->from.region)};
        for (uint64_t others = step->beside & known; others; others &= others - 1) {
            const struct footprint *other = &prints[__builtin_ctzll(others)];
            if (conflict(&prints[index], other)) {
                op->rival = other->op;
                return;
            }
        }
        known |= UINT64_C(1) << index;
    }
}
