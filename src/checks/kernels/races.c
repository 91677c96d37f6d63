#include "checks/kernels/races.h"

#include "checks/kernels/untouched.h"
#include "checks/zones/chunks.h"
#include "model/internal.h"

enum {
    LAUNCHES_LOOKED_AT = 256, /* in each other lane */
    CONFLICTS_MAX = 16,       /* of one access, with each other lane */
    RECENT_BLOCKS = 16,
    USES_KEPT = 8 * CW_LAUNCHES_KEPT
};

/* Beside the table of launches. Every launch writes one, so it is small. */
static struct entry {
    _Alignas(64) uint64_t number;
    uint64_t previous_in_lane;
    struct cw_run *run; /* only that of a twin */
    struct cw_moment moment;
    uint64_t stream, last_serial;
    uint64_t first_use, end_use;
} history[CW_LAUNCHES_KEPT];

static struct cw_use uses[USES_KEPT];
static uint64_t use_count;
static uint64_t last_in_lane[CW_LANES], last_signal;
/* The latest that were copied, filled or taken from a pool: where a loaded pointer may lead. */
static uint64_t recent_blocks[RECENT_BLOCKS], recent_count;
static struct cw_model *const model = &cw_process.model;

void cw_races_see_signal(void)
{
    last_signal = model->order.now;
}

static const struct entry *unordered_entry(uint64_t number, int lane)
{
    const struct entry *entry = &history[number % CW_LAUNCHES_KEPT];
    bool is_kept = number && entry->number == number && cw_launch_at(number) &&
                   use_count - entry->first_use <= USES_KEPT;
    return is_kept && cw_model_is_unordered(model, entry->moment, lane) ? entry : NULL;
}

static bool add(struct cw_conflict *conflict, const struct cw_party *first)
{
    conflict->first = *first;
    conflict->may_be_ordered = last_signal >= first->moment.tick ||
                               model->order.host_outside > first->moment.tick ||
                               cw_order_is_gated(&model->order, first->moment.lane) ||
                               cw_order_is_gated(&model->order, conflict->second.moment.lane);
    bool may = cw_may_conflict(conflict);
    if (may)
        cw_conflict_add(conflict);
    return may;
}

/* `serial` is that of the second party's block or tensor, and `block` is CUDA's, or NULL. A launch
 * from before that block used an earlier one at its address, and CUDA orders the two. But a
 * variable is older than its block, which begins when the host first asks for it. */
static void find_kernels(struct cw_conflict *conflict, uint64_t serial,
                         const struct cw_block *block, int lane)
{
    const struct cw_span *span = &conflict->second.span;
    for (int other = 0; other < model->order.lane_count; other++) {
        int found[2] = {0}; /* likely conflicts, and unlikely ones */
        const struct entry *entry = unordered_entry(last_in_lane[other], lane);
        for (int seen = 0; entry && seen < LAUNCHES_LOOKED_AT &&
                           found[conflict->second.use.loaded] < CONFLICTS_MAX;
             seen++) {
            if (block && block->kind != CW_MEMORY_SYMBOL && block->serial > entry->last_serial)
                break;
            for (uint64_t i = entry->first_use; i < entry->end_use; i++) {
                const struct cw_use *use = &uses[i % USES_KEPT];
                int *count = &found[use->loaded || conflict->second.use.loaded];
                if (use->first >= span->end || span->first >= use->first + use->bytes ||
                    *count >= CONFLICTS_MAX)
                    continue;
                struct cw_party first =
                    cw_party_of(entry->run, *use, &cw_launch_at(entry->number)->ref);
                first.moment = entry->moment;
                first.side.stream = entry->stream;
                conflict->reused = cw_memory_is_tensor(conflict->block.kind) && use->of_tensor &&
                                   serial > entry->last_serial;
                conflict->last_serial = entry->last_serial;
                *count += add(conflict, &first);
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

static bool has_unordered_kernel(int lane)
{
    for (int other = 0; other < model->order.lane_count; other++) {
        if (other != lane && unordered_entry(last_in_lane[other], lane))
            return true;
    }
    return false;
}

/* Only a twin leaves records, for which its run must be kept. */
static struct cw_run *lasting(struct cw_run *run)
{
    return run->twin->facts ? run : NULL;
}

/* The live block that the origin is, or is a tensor in. */
static const struct cw_block *block_of(const struct cw_origin_facts *origin)
{
    bool is_inside = origin->pointer - origin->block.address < origin->block.bytes;
    const struct cw_block *block =
        cw_block_around(is_inside ? origin->pointer : origin->block.address);
    return block && block->life != CW_FREED ? block : NULL;
}

static bool may_have_other_work(const struct cw_block *block, int lane)
{
    return cw_block_is_pooled(block) || block->lanes & ~(UINT64_C(1) << lane);
}

static void find_in_recent_blocks(struct cw_conflict *conflict, int lane)
{
    for (const uint64_t *address = recent_blocks; address < recent_blocks + RECENT_BLOCKS;
         address++) {
        const struct cw_block *block = cw_registry_at(&model->registry, CW_SPACE_ADDRESS, *address);
        if (!block || block->life == CW_FREED || !may_have_other_work(block, lane))
            continue;
        conflict->block = cw_facts_of(block);
        find_allocation(conflict, block, lane);
        find_copies(conflict, block, NULL, lane);
    }
}

static void note_recent(uint64_t block)
{
    for (int i = 0; i < RECENT_BLOCKS; i++) {
        if (recent_blocks[i] == block)
            return;
    }
    recent_blocks[recent_count++ % RECENT_BLOCKS] = block;
}

static __attribute__((noinline)) void find_for_origin(const struct cw_op *op, struct cw_run *run,
                                                      unsigned index)
{
    const struct cw_origin_facts *origin = &run->origins[index];
    struct cw_conflict conflict = {
        .second = cw_party_of(lasting(run), cw_use_of(run, index), &run->launch),
        .block = origin->block,
        .range = op->range};
    conflict.second.moment = cw_order_latest(&model->order, op->lane);
    conflict.second.side.stream = op->stream;
    const struct cw_block *block = block_of(origin);
    if (!origin->of_alloc_node)
        find_kernels(&conflict, origin->serial, block, op->lane);
    if (origin->loaded)
        find_in_recent_blocks(&conflict, op->lane);
    if (!block)
        return;
    const struct cw_block *tensor =
        cw_memory_is_tensor(origin->block.kind)
            ? cw_registry_at(&model->registry, CW_SPACE_PIECE, origin->block.address)
            : NULL;
    find_allocation(&conflict, block, op->lane);
    find_copies(&conflict, block, tensor, op->lane);
}

/* A library may leave work in a stream of its own that nothing ever waits for. So a program with
 * one stream is seldom alone, and this is what it pays. */
static void find_for_launch(const struct cw_op *op, struct cw_run *run)
{
    bool meets_kernels = has_unordered_kernel(op->lane);
    for (unsigned i = 0; i < run->origin_count; i++) {
        const struct cw_origin_facts *origin = &run->origins[i];
        if (!cw_origin_may_race(origin))
            continue;
        const struct cw_block *block = meets_kernels ? NULL : block_of(origin);
        if (meets_kernels || origin->loaded || (block && may_have_other_work(block, op->lane)))
            find_for_origin(op, run, i);
    }
}

void cw_races_see_launch(const struct cw_op *op, struct cw_run *run)
{
    if (!is_alone(op->lane))
        find_for_launch(op, run);
    uint64_t number = run->launch.number, first_use = use_count;
    for (unsigned i = 0; i < run->origin_count; i++) {
        if (cw_origin_may_race(&run->origins[i]))
            uses[use_count++ % USES_KEPT] = cw_use_of(run, i);
    }
    struct entry *entry = &history[number % CW_LAUNCHES_KEPT];
    struct cw_run *old = entry->run;
    *entry = (struct entry){number,
                            last_in_lane[op->lane],
                            cw_run_hold(lasting(run)),
                            cw_order_latest(&model->order, op->lane),
                            op->stream,
                            model->last_serial,
                            first_use,
                            use_count};
    last_in_lane[op->lane] = number;
    cw_run_release(old);
    /* The next launch would wait for these, as it lets go of the lock. */
    __builtin_prefetch(&history[(number + 1) % CW_LAUNCHES_KEPT]);
    __builtin_prefetch(&uses[(use_count + 2) % USES_KEPT]);
    __builtin_prefetch(&uses[(use_count + 4) % USES_KEPT]);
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
    find_kernels(&conflict, block->serial, cw_block_around(block->address), op->lane);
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
        note_recent(side->block->address);
        find_for_call(op, block, side->span, side->writes ? CW_WRITES : CW_READS);
    }
    /* The host can poll what it writes there. */
    if (!cw_is_on_device(cw_resolved_kind(&move.sides[0])))
        cw_races_see_signal();
    if (move.side_count > 1 && !cw_is_on_device(cw_resolved_kind(&move.sides[1])))
        cw_addresses_may_escape();
}

void cw_races_see(struct cw_op *op)
{
    if ((op->kind == CW_OP_COPY || op->kind == CW_OP_FILL) && op->lane != CW_NO_LANE) {
        see_move(op);
    } else if (op->kind == CW_OP_ALLOC && op->memory == CW_MEMORY_POOL) {
        note_recent(op->address);
    } else if (op->kind == CW_OP_FREE && op->free.pool_block) {
        const struct cw_block *block =
            cw_registry_at(&model->registry, CW_SPACE_ADDRESS, op->address);
        if (block)
            find_for_call(op, block, cw_span_of(block->address, block->bytes), CW_FREES);
    } else if (op->kind == CW_OP_ORDER && op->order.work != CW_PLAIN_WORK) {
        cw_races_see_signal();
        cw_memory_may_be_written();
    }
}
