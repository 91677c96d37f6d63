/* Copies, fills and frees that nothing orders: stream-race and stream-order. */

#include "model/hazards.h"
#include "model/internal.h"

static struct cw_access_set *set_of(struct cw_model *model, const struct cw_block *block)
{
    return &model->pending[block->serial % CW_ACCESS_SETS];
}

bool cw_model_is_unordered(const struct cw_model *model, struct cw_moment earlier, int lane)
{
    return !cw_order_precedes(&model->order, earlier, lane) &&
           !cw_order_is_known_elsewhere(&model->order, earlier);
}

/* One missing wait is one finding, so from here on it is taken to be there. */
static void report(struct cw_model *model, const struct cw_op *op, struct cw_moment earlier,
                   bool held, const struct cw_block *block, struct cw_finding *finding,
                   const struct cw_observer *observer)
{
    finding->call = op->call;
    finding->stack = op->stack;
    finding->range = op->range;
    if (held || cw_order_may_be_unseen(&model->order, earlier, op->lane))
        cw_finding_doubt(finding);
    cw_finding_locate(finding, finding->address ? finding->address : block->address, block);
    observer->found(observer->data, finding);
    if (op->lane != CW_NO_LANE)
        cw_order_assume(&model->order, op->lane, earlier.lane);
}

static struct cw_item_facts item_facts(const struct cw_op *op)
{
    return (struct cw_item_facts){op->move.extent, op->move.to.region.address,
                                  op->move.from.region.address, op->kind == CW_OP_FILL};
}

enum cw_verdict cw_check_conflict(const struct cw_check *check, const struct cw_move *move)
{
    const struct cw_op *op = check->op, *first = op->move.conflict;
    CW_FOUND_AT(check->finding, move->sides, items_race, item_facts(first), item_facts(op),
                first->item, cw_facts_of(move->side_count > 1 ? move->sides[1].block : NULL));
    if (op->move.among_kernels)
        cw_finding_doubt(check->finding);
    return CW_GUILTY;
}

static struct cw_access_facts access_facts(const struct cw_access *access)
{
    return (struct cw_access_facts){access->span.extent, access->stream, access->stack,
                                    access->call, access->writes};
}

static bool used_before_allocated(struct cw_model *model, const struct cw_op *op,
                                  const struct cw_block *block, const struct cw_observer *observer)
{
    if (!cw_model_is_unordered(model, block->born, op->lane))
        return false;
    struct cw_finding finding = {0};
    CW_FOUND(&finding, used_before_allocation, op->stream, block->stream);
    report(model, op, block->born, false, block, &finding, observer);
    return true;
}

const struct cw_access *cw_model_next_unordered(const struct cw_model *model,
                                                const struct cw_block *block, int lane, int *way)
{
    const struct cw_access_set *set = &model->pending[block->serial % CW_ACCESS_SETS];
    uint64_t other_lanes = block->lanes & ~(lane == CW_NO_LANE ? 0 : UINT64_C(1) << lane);
    while (other_lanes && *way < CW_ACCESS_WAYS) {
        const struct cw_access *access = &set->accesses[*way];
        if (set->blocks[(*way)++] == block->serial &&
            cw_model_is_unordered(model, access->moment, lane))
            return access;
    }
    return NULL;
}

static const struct cw_access *unordered_access(struct cw_model *model,
                                                const struct cw_block *block, int lane,
                                                const struct cw_resolved *against)
{
    const struct cw_access *access;
    for (int way = 0; (access = cw_model_next_unordered(model, block, lane, &way));) {
        if (!against ||
            cw_is_hazard(&access->span, access->writes, &against->span, against->writes))
            break;
    }
    return access;
}

static bool races(struct cw_model *model, const struct cw_op *op,
                  const struct cw_resolved *resolved, const struct cw_observer *observer)
{
    const struct cw_access *other = unordered_access(model, resolved->block, op->lane, resolved);
    if (!other)
        return false;
    struct cw_finding finding = {0};
    CW_FOUND_AT(&finding, resolved, streams_race, op->stream, access_facts(other));
    /* What holds the other call back may be waiting for this one. */
    report(model, op, other->moment, other->held, resolved->block, &finding, observer);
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

static bool is_linear(const struct cw_span *span)
{
    return span->extent.height == 1 && span->extent.depth == 1;
}

/* An unfinished chunk that has to give way takes in the next chunk of its loop, whose way is then
 * returned. The two keep the earlier moment, which can only add order. */
static int make_room(const struct cw_model *model, struct cw_access_set *set, int way)
{
    struct cw_access *old = &set->accesses[way];
    if (!is_linear(&old->span) || cw_order_precedes(&model->order, old->moment, CW_NO_LANE))
        return way;
    for (int other = 0; other < CW_ACCESS_WAYS; other++) {
        const struct cw_access *next = &set->accesses[other];
        if (next->span.first == old->span.end && set->blocks[other] == set->blocks[way] &&
            is_linear(&next->span) && next->stack == old->stack && next->writes == old->writes &&
            next->moment.lane == old->moment.lane && next->moment.tick > old->moment.tick) {
            old->span.end = next->span.end;
            old->span.extent.width += next->span.extent.width;
            old->held |= next->held;
            return other;
        }
    }
    return way;
}

static void remember(struct cw_model *model, const struct cw_op *op,
                     const struct cw_resolved *resolved, struct cw_moment moment)
{
    struct cw_access access = {resolved->span,
                               moment,
                               op->stream,
                               model->last_serial,
                               op->stack,
                               (uint16_t)op->call,
                               resolved->writes,
                               op->in_graph,
                               cw_host_can_reach(resolved->block),
                               cw_order_is_held(&model->order, op->lane)};
    struct cw_access_set *set = set_of(model, resolved->block);
    bool first = !resolved->block->lanes;
    int way = first && cw_order_precedes(&model->order, set->accesses[0].moment, CW_NO_LANE)
                  ? 0
                  : way_to_replace(model, set, resolved->block->serial, &access);
    resolved->block->lanes |= UINT64_C(1) << moment.lane;
    if (set->accesses[way].span.first != access.span.first)
        way = make_room(model, set, way);
    const struct cw_access *old = &set->accesses[way];
    if (old->writes && old->on_host &&
        !(access.writes && cw_spans_equal(&old->span, &access.span) &&
          old->moment.lane == moment.lane) &&
        old->moment.tick > model->forgotten_writes[old->moment.lane])
        model->forgotten_writes[old->moment.lane] = old->moment.tick;
    set->blocks[way] = resolved->block->serial;
    set->accesses[way] = access;
}

bool cw_model_may_write(const struct cw_model *model, const struct cw_block *block,
                        const struct cw_span *span)
{
    for (int lane = 0; lane < model->order.lane_count; lane++) {
        if (model->forgotten_writes[lane] > model->order.host[lane])
            return true;
    }
    const struct cw_access_set *set = &model->pending[block->serial % CW_ACCESS_SETS];
    for (int way = 0; way < CW_ACCESS_WAYS; way++) {
        const struct cw_access *access = &set->accesses[way];
        if (set->blocks[way] == block->serial &&
            !cw_order_precedes(&model->order, access->moment, CW_NO_LANE) &&
            cw_is_hazard(&access->span, access->writes, span, false))
            return true;
    }
    return false;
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
               (op->kind == CW_OP_COPY && to == CW_SIDE_PINNED && !cw_is_on_device(from));
    return op->move.always_waits || !cw_is_on_device(to) || !cw_is_on_device(from);
}

static bool is_tracked(const struct cw_resolved *resolved)
{
    return resolved->block && resolved->block->life != CW_FREED && resolved->has_span;
}

/* On the legacy stream, a copy that involves another device is ordered against both. */
static bool crosses_devices(const struct cw_model *model, const struct cw_op *op,
                            const struct cw_move *move)
{
    if (op->in_graph || (op->async && op->stream != CW_STREAM_LEGACY))
        return false;
    int device = model->order.lanes[op->lane].facts.device;
    for (const struct cw_resolved *side = move->sides; side < move->sides + move->side_count;
         side++) {
        if (side->block && side->block->device != device && side->block->device != CW_NO_DEVICE &&
            device != CW_NO_DEVICE && cw_is_on_device(cw_resolved_kind(side)))
            return true;
    }
    return false;
}

void cw_order_move(struct cw_model *model, const struct cw_op *op, const struct cw_move *move,
                   uint64_t began, const struct cw_observer *observer)
{
    bool joins_all = op->joins_all || crosses_devices(model, op, move);
    if (joins_all)
        cw_order_host_waited_device(&model->order, CW_NO_DEVICE, began);
    bool pollable = op->kind != CW_OP_USE && !cw_is_on_device(cw_resolved_kind(&move->sides[0]));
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
    if (joins_all || blocks_host(op, move)) {
        cw_order_host_waited(&model->order, op->lane, moment.tick);
        return;
    }
    for (int i = 0; i < move->side_count; i++) {
        if (is_tracked(&move->sides[i]) && (move->sides[i].writes || !op->move.reads_in_call))
            remember(model, op, &move->sides[i], moment);
    }
}

void cw_order_free(struct cw_model *model, const struct cw_op *op, struct cw_block *block,
                   const struct cw_observer *observer)
{
    if (op->lane != CW_NO_LANE) {
        struct cw_moment freed = cw_order_issue(&model->order, op->lane, CW_PLAIN_WORK);
        bool too_early = used_before_allocated(model, op, block, observer);
        if (block->references == 1)
            block->born = freed;
        if (too_early)
            return;
    }
    const struct cw_access *use = unordered_access(model, block, op->lane, NULL);
    if (!use)
        return;
    struct cw_finding finding = {0};
    CW_FOUND(&finding, freed_in_use, op->stream, op->lane != CW_NO_LANE, access_facts(use));
    /* A launch is one point here, so a kernel before its copy may really come after, and signal. */
    report(model, op, use->moment, use->held && use->in_graph, block, &finding, observer);
}
