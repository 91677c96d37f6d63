#include "checks/kernels/races.h"

#include "checks/zones/chunks.h"
#include "model/internal.h"

enum {
    LAUNCHES_LOOKED_AT = 256, /* in each other lane */
    CONFLICTS_MAX = 8         /* of one access */
};

/* Beside the table of launches. */
static struct entry {
    uint64_t number, previous_in_lane;
    struct cw_run *run;
    struct cw_moment moment;
    uint64_t stream, last_serial;
    uint32_t stack;
} history[CW_LAUNCHES_KEPT];

static uint64_t last_in_lane[CW_LANES], last_signal;
static struct cw_model *const model = &cw_process.model;

void cw_races_see_signal(void)
{
    last_signal = model->order.now;
}

static const struct entry *unordered_entry(uint64_t number, int lane)
{
    const struct entry *entry = &history[number % CW_LAUNCHES_KEPT];
    return number && entry->number == number && cw_model_is_unordered(model, entry->moment, lane)
               ? entry
               : NULL;
}

static bool add(struct cw_conflict *conflict, const struct cw_party *first)
{
    conflict->first = *first;
    conflict->may_be_ordered =
        last_signal >= first->moment.tick || model->order.host_outside > first->moment.tick;
    bool may = cw_may_conflict(conflict);
    if (may)
        cw_conflict_add(conflict);
    return may;
}

/* `serial` is that of the second party's block or tensor. */
static void find_kernels(struct cw_conflict *conflict, uint64_t serial, int lane)
{
    const struct cw_span *span = &conflict->second.span;
    int found = 0;
    for (int other = 0; other < model->order.lane_count; other++) {
        const struct entry *entry = unordered_entry(last_in_lane[other], lane);
        for (int seen = 0; entry && seen < LAUNCHES_LOOKED_AT && found < CONFLICTS_MAX; seen++) {
            for (unsigned i = 0; i < entry->run->origin_count; i++) {
                const struct cw_origin_facts *origin = &entry->run->origins[i];
                if (origin->block.address >= span->end ||
                    span->first >= origin->block.address + origin->block.bytes)
                    continue;
                struct cw_party first = cw_party_of(entry->run, i);
                first.moment = entry->moment;
                first.side.stream = entry->stream;
                first.side.stack = entry->stack;
                conflict->reused = cw_memory_is_tensor(conflict->block.kind) &&
                                   cw_memory_is_tensor(origin->block.kind) &&
                                   serial > entry->last_serial;
                found += add(conflict, &first);
            }
            entry = unordered_entry(entry->previous_in_lane, lane);
        }
    }
    conflict->reused = false;
}

static void find_allocation(struct cw_conflict *conflict, const struct cw_block *block, int lane)
{
    if (cw_block_is_pooled(block) && cw_model_is_unordered(model, block->born, lane))
        add(conflict, &(struct cw_party){.span = cw_span_of(block->address, block->bytes),
                                         .side = {CW_ALLOCATES, block->call, block->stack,
                                                  .stream = block->stream},
                                         .moment = block->born});
}

static void find_copies(struct cw_conflict *conflict, const struct cw_block *block,
                        const struct cw_block *tensor, int lane)
{
    const struct cw_access *access;
    for (int way = 0; (access = cw_model_next_unordered(model, block, lane, &way));) {
        conflict->reused = tensor && tensor->serial > access->last_serial;
        add(conflict,
            &(struct cw_party){.span = access->span,
                               .side = {access->writes ? CW_WRITES : CW_READS, access->call,
                                        access->stack, .stream = access->stream},
                               .moment = access->moment});
    }
    conflict->reused = false;
}

static bool is_alone(int lane)
{
    for (int other = 0; other < model->order.lane_count; other++) {
        if (other != lane &&
            cw_model_is_unordered(model, cw_order_latest(&model->order, other), lane))
            return false;
    }
    return true;
}

static void find_for_origin(const struct cw_op *op, struct cw_run *run, unsigned index)
{
    const struct cw_origin_facts *origin = &run->origins[index];
    struct cw_conflict conflict = {
        .second = cw_party_of(run, index), .block = origin->block, .range = op->range};
    conflict.second.moment = cw_order_latest(&model->order, op->lane);
    conflict.second.side.stream = op->stream;
    find_kernels(&conflict, origin->serial, op->lane);
    const struct cw_block *block = cw_registry_holding(
        &model->registry, CW_SPACE_ADDRESS,
        origin->pointer - origin->block.address < origin->block.bytes ? origin->pointer
                                                                      : origin->block.address);
    if (!block || block->life == CW_FREED)
        return;
    const struct cw_block *tensor =
        cw_memory_is_tensor(origin->block.kind)
            ? cw_registry_at(&model->registry, CW_SPACE_PIECE, origin->block.address)
            : NULL;
    find_allocation(&conflict, block, op->lane);
    find_copies(&conflict, block, tensor, op->lane);
}

void cw_races_see_launch(const struct cw_op *op, struct cw_run *run)
{
    bool alone = is_alone(op->lane);
    for (unsigned i = 0; !alone && i < run->origin_count; i++) {
        if (run->origins[i].block.known)
            find_for_origin(op, run, i);
    }
    uint64_t number = run->launch.number;
    struct entry *entry = &history[number % CW_LAUNCHES_KEPT];
    struct cw_run *old = entry->run;
    *entry = (struct entry){number,           last_in_lane[op->lane],
                            cw_run_hold(run), cw_order_latest(&model->order, op->lane),
                            op->stream,       model->last_serial,
                            op->stack};
    last_in_lane[op->lane] = number;
    cw_run_release(old);
}

static void find_for_call(const struct cw_op *op, const struct cw_block *block, struct cw_span span,
                          enum cw_action action)
{
    if (is_alone(op->lane))
        return;
    struct cw_moment moment = op->lane == CW_NO_LANE ? (struct cw_moment){.tick = model->order.now}
                                                     : cw_order_latest(&model->order, op->lane);
    struct cw_conflict conflict = {
        .second = {.span = span,
                   .side = {action, op->call, op->stack, .stream = op->stream},
                   .moment = moment},
        .block = cw_facts_of(block),
        .range = op->range};
    conflict.block.freed = false;
    find_kernels(&conflict, block->serial, op->lane);
}

static void see_move(struct cw_op *op)
{
    struct cw_move move;
    cw_resolve(model, op, &move);
    for (const struct cw_resolved *side = move.sides; side < move.sides + move.side_count; side++) {
        if (!side->has_span || !side->block || side->block->life == CW_FREED ||
            side->region.place == CW_IN_ARRAY)
            continue;
        struct cw_block *piece = cw_registry_piece(&model->registry, side->block, side->span.first);
        struct cw_block *block = piece && piece->life != CW_FREED ? piece : side->block;
        block->flags |= CW_BLOCK_USED;
        find_for_call(op, block, side->span, side->writes ? CW_WRITES : CW_READS);
    }
    /* The host can poll what it writes there. */
    enum cw_side_kind target = cw_resolved_kind(move.sides);
    if (target != CW_SIDE_DEVICE && target != CW_SIDE_ARRAY)
        cw_races_see_signal();
}

void cw_races_see(struct cw_op *op)
{
    if ((op->kind == CW_OP_COPY || op->kind == CW_OP_FILL) && op->lane != CW_NO_LANE) {
        see_move(op);
    } else if (op->kind == CW_OP_FREE && op->free.pool_block) {
        const struct cw_block *block =
            cw_registry_at(&model->registry, CW_SPACE_ADDRESS, op->address);
        if (block)
            find_for_call(op, block, cw_span_of(block->address, block->bytes), CW_FREES);
    } else if (op->kind == CW_OP_ORDER && op->order.work != CW_PLAIN_WORK) {
        cw_races_see_signal();
    }
}
