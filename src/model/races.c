/* Copies, fills and frees that nothing orders: stream-race and stream-order. */
#include "model/describe.h"
#include "model/internal.h"

static struct cw_access_set *set_of(struct cw_model *model, const struct cw_block *block)
{
    return &model->pending[block->serial % CW_ACCESS_SETS];
}

static void report(const struct cw_model *model, const struct cw_op *op, struct cw_moment earlier,
                   const struct cw_block *block, struct cw_finding *finding,
                   const struct cw_observer *observer)
{
    finding->call = op->call;
    finding->stack = op->stack;
    finding->range = op->range;
    if (cw_order_may_be_unseen(&model->order, earlier, op->lane)) {
        finding->severity = CW_WARNING;
        cw_finding_add(
            finding, 0,
            "A kernel or an outside wait may order the two in a way that cannot be seen.");
    }
    cw_describe_block(finding, NULL, block);
    observer->found(observer->data, finding);
}

static const char *verb(bool writes)
{
    return writes ? "writes" : "reads";
}

static void add_other(struct cw_finding *finding, const struct cw_access *other)
{
    cw_finding_add(finding, other->stack, "The other call: %s %s %s on %s",
                   cw_call_name(other->call), verb(other->writes), CW_EXTENT(other->span.extent),
                   CW_STREAM(other->stream));
}

static void add_remedy(struct cw_finding *finding)
{
    cw_finding_add(finding, 0,
                   "Record an event after the first and have the second's stream wait for it, or "
                   "synchronise in between.");
}

static bool used_before_allocated(struct cw_model *model, const struct cw_op *op,
                                  const struct cw_block *block, const struct cw_observer *observer)
{
    if (cw_order_precedes(&model->order, block->born, op->lane))
        return false;
    struct cw_finding finding;
    cw_finding_set(&finding, CW_RULE_STREAM_ORDER,
                   "%s on %s is not ordered after the allocation of its block on %s",
                   cw_call_name(op->call), CW_STREAM(op->stream), CW_STREAM(block->stream));
    add_remedy(&finding);
    report(model, op, block->born, block, &finding, observer);
    return true;
}

static const struct cw_access *unordered_access(struct cw_model *model,
                                                const struct cw_block *block, int lane,
                                                const struct cw_resolved *against)
{
    const struct cw_access_set *set = set_of(model, block);
    uint64_t other_lanes = block->lanes & ~(lane == CW_NO_LANE ? 0 : UINT64_C(1) << lane);
    for (int way = 0; other_lanes && way < CW_ACCESS_WAYS; way++) {
        const struct cw_access *access = &set->accesses[way];
        if (set->blocks[way] != block->serial ||
            cw_order_precedes(&model->order, access->moment, lane))
            continue;
        if (!against || ((access->writes || against->writes) &&
                         cw_spans_overlap(&access->span, &against->span)))
            return access;
    }
    return NULL;
}

static bool races(struct cw_model *model, const struct cw_op *op,
                  const struct cw_resolved *resolved, const struct cw_observer *observer)
{
    const struct cw_access *other = unordered_access(model, resolved->block, op->lane, resolved);
    if (!other)
        return false;
    struct cw_finding finding;
    cw_finding_set(&finding, CW_RULE_STREAM_RACE, "%s on %s %s bytes that %s may still be %s",
                   cw_call_name(op->call), CW_STREAM(op->stream), verb(resolved->writes),
                   cw_call_name(other->call), other->writes ? "writing" : "reading");
    add_other(&finding, other);
    if (other->stream == CW_STREAM_LEGACY || op->stream == CW_STREAM_LEGACY)
        cw_finding_add(&finding, 0,
                       "The default stream is not ordered against non-blocking streams, and fills "
                       "and device-to-device copies return before they are done.");
    add_remedy(&finding);
    report(model, op, other->moment, resolved->block, &finding, observer);
    return true;
}

/* A repeat of the same access, else a finished one, else the oldest of the same stream or of all.
 */
static int way_to_replace(const struct cw_model *model, const struct cw_access_set *set,
                          uint64_t block, const struct cw_access *access)
{
    int oldest = 0, oldest_alike = -1, finished = -1;
    for (int way = 0; way < CW_ACCESS_WAYS; way++) {
        const struct cw_access *old = &set->accesses[way];
        bool alike = set->blocks[way] == block && old->moment.lane == access->moment.lane;
        if (alike && old->writes == access->writes && cw_spans_equal(&old->span, &access->span))
            return way;
        if (finished < 0 && cw_order_precedes(&model->order, old->moment, CW_NO_LANE))
            finished = way;
        if (old->moment.tick < set->accesses[oldest].moment.tick)
            oldest = way;
        if (alike &&
            (oldest_alike < 0 || old->moment.tick < set->accesses[oldest_alike].moment.tick))
            oldest_alike = way;
    }
    if (finished >= 0)
        return finished;
    return oldest_alike >= 0 ? oldest_alike : oldest;
}

static void remember(struct cw_model *model, const struct cw_op *op,
                     const struct cw_resolved *resolved, struct cw_moment moment)
{
    struct cw_access access = {resolved->span,     moment,          op->stream, op->stack,
                               (uint16_t)op->call, resolved->writes};
    struct cw_access_set *set = set_of(model, resolved->block);
    bool first = !resolved->block->lanes;
    int way = first && cw_order_precedes(&model->order, set->accesses[0].moment, CW_NO_LANE)
                  ? 0
                  : way_to_replace(model, set, resolved->block->serial, &access);
    resolved->block->lanes |= UINT64_C(1) << moment.lane;
    set->blocks[way] = resolved->block->serial;
    set->accesses[way] = access;
}

static bool stays_on_device(enum cw_side_kind kind)
{
    return kind == CW_SIDE_DEVICE || kind == CW_SIDE_ARRAY;
}

/* CUDA's "API synchronization behavior". A plain upload from pageable memory may leave its last
 * piece in flight; so many correct-looking programs rely on it that it is taken as finished. */
static bool blocks_host(const struct cw_op *op, const struct cw_move *move)
{
    enum cw_side_kind to = cw_resolved_kind(&move->sides[0]);
    enum cw_side_kind from = move->side_count == 2 ? cw_resolved_kind(&move->sides[1]) : to;
    if (op->in_graph)
        return false;
    if (op->async)
        return to == CW_SIDE_PAGEABLE ||
               (op->kind == CW_OP_COPY && to == CW_SIDE_PINNED && !stays_on_device(from));
    return !stays_on_device(to) || !stays_on_device(from);
}

static bool is_tracked(const struct cw_resolved *resolved)
{
    return resolved->block && resolved->block->life != CW_FREED && resolved->has_span;
}

void cw_order_move(struct cw_model *model, const struct cw_op *op, const struct cw_move *move,
                   uint64_t began, const struct cw_observer *observer)
{
    if (op->joins_all)
        cw_order_host_waited_device(&model->order, CW_NO_DEVICE, began);
    bool pollable = op->kind != CW_OP_USE && !stays_on_device(cw_resolved_kind(&move->sides[0]));
    struct cw_moment moment =
        cw_order_issue(&model->order, op->lane, pollable ? CW_SIGNAL : CW_PLAIN_WORK);
    if (op->kind == CW_OP_USE)
        return;
    for (int i = 0; i < move->side_count; i++) {
        const struct cw_resolved *side = &move->sides[i];
        if (is_tracked(side) && (used_before_allocated(model, op, side->block, observer) ||
                                 races(model, op, side, observer)))
            break;
    }
    if (op->joins_all || blocks_host(op, move)) {
        cw_order_host_waited(&model->order, op->lane, moment.tick);
        return;
    }
    for (int i = 0; i < move->side_count; i++) {
        if (is_tracked(&move->sides[i]))
            remember(model, op, &move->sides[i], moment);
    }
}

void cw_order_free(struct cw_model *model, const struct cw_op *op, const struct cw_block *block,
                   const struct cw_observer *observer)
{
    if (op->lane != CW_NO_LANE) {
        cw_order_issue(&model->order, op->lane, CW_PLAIN_WORK);
        if (used_before_allocated(model, op, block, observer))
            return;
    }
    const struct cw_access *use = unordered_access(model, block, op->lane, NULL);
    if (!use)
        return;
    struct cw_finding finding;
    if (op->lane == CW_NO_LANE)
        cw_finding_set(
            &finding, CW_RULE_STREAM_ORDER,
            "%s, which waits for nothing on a pool block, frees one that %s may still be "
            "using",
            cw_call_name(op->call), cw_call_name(use->call));
    else
        cw_finding_set(&finding, CW_RULE_STREAM_ORDER,
                       "%s on %s frees a block that %s may still be using", cw_call_name(op->call),
                       CW_STREAM(op->stream), cw_call_name(use->call));
    add_other(&finding, use);
    add_remedy(&finding);
    report(model, op, use->moment, block, &finding, observer);
}
