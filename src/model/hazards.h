/* The one rule for races: two accesses conflict if they share a byte and either writes it. */
#pragma once

#include "model/op.h"

static inline bool cw_is_hazard(const struct cw_span *a, bool a_writes, const struct cw_span *b,
                                bool b_writes)
{
    return (a_writes || b_writes) && cw_spans_overlap(a, b);
}

/* Only the first so many items of a batch or a graph are compared: one for each bit of a move's
 * `unordered`. */
enum {
    CW_COMPARED_ITEMS = 64
};

/* The items of one call that have been compared so far. Only `known` needs a value at first. */
struct cw_items {
    uint64_t known;
    struct cw_footprint {
        const struct cw_op *op;
        struct cw_span written, read;
    } footprints[CW_COMPARED_ITEMS];
};

/* Compares the next item with those that nothing orders it against. Returns whether it has been
 * given a conflict. */
bool cw_items_compare(struct cw_items *items, struct cw_op *op);
