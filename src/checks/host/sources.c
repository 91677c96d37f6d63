#include "checks/host/sources.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "checks/host/host.h"
#include "checks/zones/chunks.h"
#include "model/internal.h"
#include "process/findings.h"
#include "process/time_share.h"

enum {
    WATCHES_MAX = 32,

    LOOKS_MAX = 8,
    SAMPLES = 256,
    SAMPLE_BYTES = 64,
    CHARGE_MAX_NS = 100000 /* more than this is the driver warming up, or the thread set aside */
};

struct watch {
    struct cw_span span;
    uint64_t hash, serial, stream;
    struct cw_moment moment;
    const struct cw_context *context;
    uint32_t mark, stack, range;
    enum cw_call call;
    unsigned looks;
};

/* All of this is under the model's lock. */
static struct watch watches[WATCHES_MAX];
static atomic_uint watch_count;

static struct cw_time_share budget;
static atomic_uint writers; /* threads between cw_sources_expect_write and the end of their call */
static _Thread_local struct {
    bool writes;
    uint64_t start;     /* of the time that the new watch has taken */
    struct watch added; /* it still needs its mark, unless `serial` is 0 */
} this_call;
static struct cw_order *const order = &cw_process.model.order;

/* All of a small source, and evenly spread samples of a large one. */
static uint64_t hash_of(const struct cw_span *span)
{
    uint64_t width = span->extent.width, rows = span->extent.height * span->extent.depth, hash = 0;
    if (rows == 1 && width <= (uint64_t)SAMPLES * SAMPLE_BYTES)
        return XXH3_64bits((const void *)span->first, width);
    uint64_t length = width < SAMPLE_BYTES ? width : SAMPLE_BYTES;
    uint64_t per_row = (width + length - 1) / length, total = rows * per_row;
    uint64_t count = total < SAMPLES ? total : SAMPLES;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t sample = count == 1 ? 0 : i * (total - 1) / (count - 1);
        uint64_t row = sample / per_row, x = sample % per_row * length;
        uint64_t at = span->first + row / span->extent.height * span->slice_pitch +
                      row % span->extent.height * span->pitch +
                      (x + length > width ? width - length : x);
        hash = XXH3_64bits_withSeed((const void *)at, length, hash);
    }
    return hash;
}

static void charge(uint64_t start)
{
    uint64_t cost = cw_now() - start;
    cw_time_share_charge(&budget, start, cost < CHARGE_MAX_NS ? cost : CHARGE_MAX_NS);
}

static bool is_finished(struct cw_moment moment)
{
    return cw_order_precedes(order, moment, CW_NO_LANE);
}

static void drop(unsigned index)
{
    watches[index] = watches[--watch_count];
}

static void forget(uint64_t first, uint64_t end)
{
    for (unsigned i = watch_count; i--;) {
        if (watches[i].span.first < end && first < watches[i].span.end)
            drop(i);
    }
}

void cw_sources_forget(uint64_t first, uint64_t end)
{
    cw_lock();
    forget(first, end);
    cw_unlock();
}

/* What comes behind a copy in its own lane cannot disturb it. */
void cw_sources_see_opaque(int lane, bool gates)
{
    cw_order_note_host_work(order, lane, gates);
    for (unsigned i = watch_count; i--;) {
        if (watches[i].moment.lane != lane)
            drop(i);
    }
}

static bool only_cpu_can_change(const struct cw_resolved *source)
{
    const struct cw_chunk *chunk = cw_chunk_holding(source->span.first);
    /* A kernel may have found such a block through a pointer in other memory. */
    bool within_reach = chunk ? chunk->device_knows_it || chunk->flags & CU_MEMHOSTALLOC_DEVICEMAP
                              : cw_host_is_mapped(source->block->address);
    for (int i = 0; i < order->lane_count; i++) {
        if (order->lanes[i].host_work > order->host[i] ||
            (within_reach && order->lanes[i].opaque > order->host[i]))
            return false;
    }
    if (cw_model_may_write(&cw_process.model, source->block, &source->span))
        return false;
    /* Reading write-combined memory is very slow. */
    return !chunk || !(chunk->flags & CU_MEMHOSTALLOC_WRITECOMBINED);
}

static bool has_room(void)
{
    for (unsigned i = watch_count; i--;) {
        if (is_finished(watches[i].moment))
            drop(i);
    }
    return watch_count < WATCHES_MAX;
}

static void keep(struct watch *watch, uint64_t start)
{
    struct cw_context *context = cw_mailbox_open();
    watch->context = context;
    watch->mark = context ? cw_mailbox_mark(context, (CUstream)watch->stream) : 0;
    cw_lock();
    for (unsigned i = 0; i < watch_count; i++) {
        if (watches[i].serial == watch->serial && watches[i].moment.tick == watch->moment.tick)
            watches[i] = *watch;
    }
    cw_unlock();
    charge(start);
}

/* Under the lock, so that no source is being read when the write begins. */
void cw_sources_expect_write(void)
{
    if (this_call.writes)
        return;
    cw_lock();
    writers++;
    cw_unlock();
    this_call.writes = true;
}

void cw_sources_end_call(void)
{
    if (this_call.writes)
        writers--;
    if (this_call.added.serial)
        keep(&this_call.added, this_call.start);
    this_call.writes = false;
    this_call.added.serial = 0;
}

void cw_sources_see_move(struct cw_op *op)
{
    if (!op->async && !watch_count)
        return;
    struct cw_move move;
    cw_resolve(&cw_process.model, op, &move);
    const struct cw_resolved *to = &move.sides[0], *from = &move.sides[1];
    enum cw_side_kind destination = cw_resolved_kind(to);
    if (destination == CW_SIDE_PINNED && !to->has_span) {
        cw_sources_see_opaque(op->lane, false);
        forget(0, UINT64_MAX);
    } else if (destination == CW_SIDE_PINNED) {
        forget(to->span.first, to->span.end);
    } else if (op->kind == CW_OP_COPY && op->async && !op->item && !op->move.reads_in_call &&
               destination != CW_SIDE_PAGEABLE && cw_host_is_pinned(from) &&
               cw_time_share_allows(&budget, this_call.start = cw_now()) && has_room() &&
               only_cpu_can_change(from)) {
        this_call.added = (struct watch){from->span,
                                         hash_of(&from->span),
                                         from->block->serial,
                                         op->stream,
                                         cw_order_latest(order, op->lane),
                                         .stack = op->stack,
                                         .range = op->range,
                                         .call = op->call};
        watches[watch_count++] = this_call.added;
    }
}

static void describe(const struct watch *watch, const struct cw_block *block, bool pending,
                     struct cw_finding *finding)
{
    *finding =
        (struct cw_finding){.call = watch->call, .stack = watch->stack, .range = watch->range};
    const struct cw_op *now = cw_thread.outer ? &cw_thread.outer->op : NULL;
    CW_FOUND(finding, source_changed, watch->span.extent, watch->stream, pending,
             now ? now->call : CW_CALL_NONE, now ? now->stack : 0);
    cw_finding_locate(finding, watch->span.first, block);
    if (!pending)
        finding->severity = CW_WARNING;
}

/* Returns whether to go on watching. */
static bool look_again(struct watch *watch, struct cw_deferred **found)
{
    const struct cw_block *block =
        cw_registry_holding(&cw_process.model.registry, CW_SPACE_ADDRESS, watch->span.first);
    if (!block || block->serial != watch->serial || block->life == CW_FREED ||
        is_finished(watch->moment))
        return false;
    /* Another thread's call may be writing the source, and ends this watch if it has. */
    if (writers > this_call.writes || hash_of(&watch->span) == watch->hash)
        return ++watch->looks < LOOKS_MAX && block->life == CW_LIVE;
    /* The mark is read after the source. It lands a moment after the copy, but ahead of anything
     * from which the program could have learnt that the copy is done, except the destination. */
    atomic_thread_fence(memory_order_acquire);
    bool pending = watch->mark && !cw_mailbox_passed(watch->context, watch->mark);
    if (pending || !cw_order_may_be_unseen(order, watch->moment, CW_NO_LANE)) {
        struct cw_finding finding;
        describe(watch, block, pending, &finding);
        cw_defer(found, &finding);
    }
    return false;
}

void cw_sources_compare(uint64_t first, uint64_t end)
{
    struct cw_deferred *found = NULL;
    uint64_t start = 0;
    if (!watch_count)
        return;
    cw_lock();
    for (unsigned i = watch_count; i--;) {
        if (watches[i].span.first >= end || first >= watches[i].span.end)
            continue;
        start = start ? start : cw_now();
        if (cw_process.model.lost_devices || !look_again(&watches[i], &found))
            drop(i);
    }
    cw_unlock();
    if (start)
        charge(start);
    cw_report_deferred(found);
}
