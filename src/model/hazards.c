#include "model/hazards.h"

/* A span that cannot be told without the registry stays empty, and so overlaps nothing. */
static struct cw_span span_of(const struct cw_move_op *move, const struct cw_region *region)
{
    bool with_array =
        move->to.region.place == CW_IN_ARRAY || move->from.region.place == CW_IN_ARRAY;
    struct cw_span span;
    if ((with_array && move->width_in_elements) || region->place == CW_IN_ARRAY ||
        !region->address || cw_extent_is_empty(move->extent) ||
        !cw_region_span(region, move->extent, &span))
        return (struct cw_span){0};
    return span;
}

static bool conflict(const struct cw_footprint *a, const struct cw_footprint *b)
{
    return cw_is_hazard(&a->written, true, &b->written, true) ||
           cw_is_hazard(&a->written, true, &b->read, false) ||
           cw_is_hazard(&a->read, false, &b->written, true);
}

bool cw_items_compare(struct cw_items *items, struct cw_op *op)
{
    uint32_t index = op->item - 1;
    if (index >= CW_COMPARED_ITEMS || (op->kind != CW_OP_COPY && op->kind != CW_OP_FILL))
        return false;
    struct cw_move_op *move = &op->move;
    struct cw_footprint *own = &items->footprints[index];
    *own = (struct cw_footprint){op, span_of(move, &move->to.region),
                                 span_of(move, &move->from.region)};
    for (uint64_t others = move->unordered & items->known; others; others &= others - 1) {
        const struct cw_footprint *other = &items->footprints[__builtin_ctzll(others)];
        if (conflict(own, other)) {
            move->conflict = other->op;
            return true;
        }
    }
    items->known |= UINT64_C(1) << index;
    return false;
}
