#include "checks/host/sources.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "checks/host/host.h"
#include "checks/zones/budget.h"
#include "device/launches.h"
#include "model/describe.h"
#include "model/internal.h"
#include "process/findings.h"

enum {
    WATCHES_MAX = 32,
    WRITES_KEPT = 64,
    LOOKS_MAX = 8,
    SAMPLES = 256,
    SAMPLE_BYTES = 64,
    CHARGE_MAX_NS = 100000 /* more than this is the driver warming up, or the thread set aside */
};

struct watch {
    struct cw_span span;
    uint64_t hash, serial, stream;
    struct cw_moment moment;
    const struct cw_station *station;
    uint32_t mark, stack, range;
    enum cw_call call;
    unsigned looks;
};

/* All of this is under the model's lock. */
static struct watch watches[WATCHES_MAX];
static atomic_uint watch_count;
/* The device's own writes to host memory, which are no race. */
static struct {
    uint64_t first, end;
    struct cw_moment moment;
} writes[WRITES_KEPT];
static unsigned next_write;
/* In each lane, the last work that could change any source, or wait for the CPU to. */
static uint64_t blind_until[CW_LANES];

static struct cw_budget budget;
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
    cw_budget_charge(&budget, start, cost < CHARGE_MAX_NS ? cost : CHARGE_MAX_NS);
}

static bool is_finished(struct cw_moment moment)
{
    return cw_order_precedes(order, moment, CW_NO_LANE);
}

static struct cw_moment latest_in(int lane)
{
    return (struct cw_moment){.tick = order->lanes[lane].clock[lane], .lane = (unsigned)lane};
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
void cw_sources_look_away(int lane)
{
    /* A host function counts as finished once it has started, so this is the tick behind it. */
    blind_until[lane] = cw_order_issue(order, lane, CW_PLAIN_WORK).tick;
    for (unsigned i = watch_count; i--;) {
        if (watches[i].moment.lane != lane)
            drop(i);
    }
}

static void note_write(const struct cw_span *span, int lane)
{
    __typeof__(*writes) *oldest = &writes[next_write++ % WRITES_KEPT];
    if (oldest->moment.tick > blind_until[oldest->moment.lane])
        blind_until[oldest->moment.lane] = oldest->moment.tick;
    oldest->first = span->first;
    oldest->end = span->end;
    oldest->moment = latest_in(lane);
    forget(span->first, span->end);
}

static bool only_cpu_can_change(const struct cw_resolved *source)
{
    const struct cw_chunk *chunk = cw_chunk_holding(source->span.first);
    /* A kernel may have found such a block through a pointer in other memory. */
    bool within_reach = chunk ? chunk->device_knows_it || chunk->flags & CU_MEMHOSTALLOC_DEVICEMAP
                              : cw_host_is_mapped(source->block->address);
    for (int i = 0; i < order->lane_count; i++) {
        if (blind_until[i] > order->host[i] ||
            (within_reach && order->lanes[i].opaque > order->host[i]))
            return false;
    }
    for (int i = 0; i < WRITES_KEPT; i++) {
        if (writes[i].first < source->span.end && source->span.first < writes[i].end &&
            !is_finished(writes[i].moment))
            return false;
    }
    /* Reading write-combined memory is very slow. */
    return !chunk || !(chunk->flags & CU_MEMHOSTALLOC_WRITECOMBINED);
}

static bool is_pinned(const struct cw_resolved *side)
{
    const struct cw_block *block = side->block;
    return side->has_span && block && block->life == CW_LIVE &&
           side->span.end <= cw_block_end(block) &&
           (block->kind == CW_MEMORY_PINNED ||
            (block->kind == CW_MEMORY_REGISTERED && cw_host_is_intact(block->address)));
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
    struct cw_station *station = cw_station_here();
    watch->station = station;
    watch->mark = station ? cw_station_mark(station, (CUstream)watch->stream) : 0;
    cw_lock();
    for (unsigned i = 0; i < watch_count; i++) {
        if (watches[i].serial == watch->serial && watches[i].moment.tick == watch->moment.tick)
            watches[i] = *watch;
    }
    cw_unlock();
    charge(start);
}

void cw_sources_after_move(struct cw_op *op, bool watchable)
{
    if (!op->async && op->kind == CW_OP_COPY && !watch_count)
        return;
    struct cw_move move;
    struct watch watch = {.serial = 0};
    uint64_t start = 0;
    cw_lock();
    cw_resolve(&cw_process.model, op, &move);
    const struct cw_resolved *to = &move.sides[0], *from = &move.sides[1];
    enum cw_side_kind destination = cw_resolved_kind(to);
    if (to->has_span && destination == CW_SIDE_PINNED && op->lane != CW_NO_LANE) {
        note_write(&to->span, op->lane);
    } else if (watchable && op->kind == CW_OP_COPY && op->async && op->lane != CW_NO_LANE &&
               destination != CW_SIDE_PAGEABLE && is_pinned(from) &&
               cw_budget_allows(&budget, start = cw_now()) && has_room() &&
               only_cpu_can_change(from)) {
        watch = (struct watch){from->span,         hash_of(&from->span), from->block->serial,
                               op->stream,         latest_in(op->lane),  .stack = op->stack,
                               .range = op->range, .call = op->call};
        watches[watch_count++] = watch;
    }
    cw_unlock();
    if (watch.serial)
        keep(&watch, start);
}

static void describe(const struct watch *watch, const struct cw_block *block, bool pending,
                     struct cw_finding *finding)
{
    *finding =
        (struct cw_finding){.call = watch->call, .stack = watch->stack, .range = watch->range};
    cw_finding_set(finding, CW_RULE_HOST_BUFFER_RACE, "the CPU changed the source of %s %s",
                   cw_call_name(watch->call),
                   pending ? "while the copy was still pending" : "without waiting for the copy");
    cw_finding_add(finding, 0,
                   "The copy takes %s from offset %s, on %s. It reads them when the stream gets to "
                   "it, not when the call returns%s",
                   CW_EXTENT(watch->span.extent), CW_NUMBER(watch->span.first - block->address),
                   CW_STREAM(watch->stream),
                   pending ? "." : "; whether that came first this time cannot be told.");
    const struct cw_op *now = cw_thread.outer ? &cw_thread.outer->op : NULL;
    if (now)
        cw_finding_add(finding, now->stack, "The change came before %s", cw_call_name(now->call));
    cw_describe_block(finding, NULL, block);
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
    if (hash_of(&watch->span) == watch->hash)
        return ++watch->looks < LOOKS_MAX && block->life == CW_LIVE;
    /* The mark is read after the source. It lands a moment after the copy, but ahead of anything
     * from which the program could have learnt that the copy is done, except the destination. */
    atomic_thread_fence(memory_order_acquire);
    bool pending = watch->mark && !cw_station_passed(watch->station, watch->mark);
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
        if (cw_process.model.context_lost || !look_again(&watches[i], &found))
            drop(i);
    }
    cw_unlock();
    if (start)
        charge(start);
    cw_report_deferred(found);
}
