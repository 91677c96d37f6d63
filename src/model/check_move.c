/* The order in which the rules look at a copy, fill or use: the most specific one speaks alone. */

#include "model/internal.h"

static enum cw_verdict check_overlap(const struct cw_check *check, const struct cw_move *move)
{
    const struct cw_resolved *to = &move->sides[0], *from = &move->sides[1];
    bool to_array = to->region.place == CW_IN_ARRAY, from_array = from->region.place == CW_IN_ARRAY;
    if (!to->has_span || !from->has_span || to_array != from_array ||
        (to_array && to->block != from->block) || !cw_spans_overlap(&to->span, &from->span) ||
        cw_spans_equal(&to->span, &from->span))
        return CW_CLEAN;
    bool forward = to->span.first >= from->span.first;
    uint64_t shift =
        forward ? to->span.first - from->span.first : from->span.first - to->span.first;
    CW_FOUND_AT(check->finding, to, overlap, move->extent, shift, forward);
    return CW_GUILTY;
}

static enum cw_verdict check_fill_value(const struct cw_check *check)
{
    int32_t value = check->op->move.value;
    uint32_t low = (uint32_t)value & 0xff, repeated = low * 0x01010101U;
    if (!check->op->move.wide_value || (value >= -128 && value <= 255) ||
        (uint32_t)value == repeated)
        return CW_CLEAN;
    CW_FOUND(check->finding, wide_fill_value, value, cw_extent_is_empty(check->op->move.extent));
    check->finding->address = check->op->move.to.region.address;
    return CW_GUILTY;
}

typedef enum cw_verdict side_rule(const struct cw_check *, const struct cw_move *,
                                  const struct cw_resolved *);

static enum cw_verdict each_side(const struct cw_check *check, const struct cw_move *move,
                                 side_rule *rule)
{
    enum cw_verdict verdict = CW_CLEAN;
    for (int i = 0; i < move->side_count && verdict == CW_CLEAN; i++)
        verdict = rule(check, move, &move->sides[i]);
    return verdict;
}

static enum cw_verdict check_pointers(const struct cw_check *check, struct cw_move *move)
{
    size_t freed = check->model->registry.freed_count;
    enum cw_verdict verdict = cw_check_pointer(check, &move->sides[0]);
    if (verdict != CW_CLEAN || move->side_count == 1)
        return verdict;
    /* The first side may have made the registry forget the freed block that both lay in. */
    if (freed != check->model->registry.freed_count)
        cw_resolve(check->model, check->op, move);
    return cw_check_pointer(check, &move->sides[1]);
}

enum cw_verdict cw_check_move(const struct cw_check *check)
{
    struct cw_op *op = check->op;
    struct cw_move move;
    cw_resolve(check->model, op, &move);
    /* A graph keeps only one byte of a fill's value, so that cannot wait for the launch. */
    if (cw_extent_is_empty(move.extent) || (op->captured && op->outcome <= CW_ACCEPTED))
        return check_fill_value(check);
    enum cw_verdict verdict = cw_check_sizes(check, move.extent, op->move.shaped);
    if (verdict == CW_CLEAN)
        verdict = check_pointers(check, &move);
    if (verdict == CW_CLEAN && !move.unmeasured)
        verdict = each_side(check, &move, cw_check_layout);
    if (verdict == CW_CLEAN && !move.unmeasured)
        verdict = each_side(check, &move, cw_check_bounds);
    if (verdict == CW_CLEAN && op->kind == CW_OP_COPY)
        verdict = cw_check_direction(check, &move);
    if (verdict == CW_CLEAN && op->kind == CW_OP_COPY)
        verdict = check_overlap(check, &move);
    /* The rest are about what CUDA does without complaint, and must not hide why it refused. */
    if (verdict == CW_CLEAN && op->outcome <= CW_ACCEPTED && !move.unmeasured)
        verdict = each_side(check, &move, cw_check_pitched_use);
    if (verdict == CW_CLEAN && op->outcome <= CW_ACCEPTED)
        verdict = check_fill_value(check);
    if (verdict == CW_CLEAN && op->outcome <= CW_ACCEPTED && op->move.conflict)
        verdict = cw_check_conflict(check, &move);
    return verdict;
}
