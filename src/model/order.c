#include "model/order.h"

#include <stdlib.h>
#include <string.h>

struct cw_recorded_event {
    uint64_t handle;
    bool shared;
    int lane_count;
    uint64_t clock[CW_LANES];
    UT_hash_handle hh;
};

static void join(uint64_t *clock, const uint64_t *other, int lane_count, uint64_t until)
{
    for (int i = 0; i < lane_count; i++) {
        uint64_t tick = other[i] < until ? other[i] : until;
        if (tick > clock[i])
            clock[i] = tick;
    }
}

static void settle(struct cw_order *order, const uint64_t *clock, int lane_count, uint64_t until)
{
    join(order->host, clock, lane_count, until);
    for (int i = 0; i < lane_count; i++) {
        struct cw_lane *lane = &order->lanes[i];
        if (!lane->opaque_done && lane->opaque <= order->host[i])
            lane->opaque_done = order->now;
    }
}

int cw_order_find(struct cw_order *order, struct cw_stream_key key)
{
    if (order->lane_count && cw_same_stream(order->lanes[order->last_found].key, key))
        return order->last_found;
    for (int i = 0; i < order->lane_count; i++) {
        if (cw_same_stream(order->lanes[i].key, key))
            return order->last_found = i;
    }
    return CW_NO_LANE;
}

static int take_lane(struct cw_order *order)
{
    int idlest = 0;
    for (int i = 0; i < order->lane_count; i++) {
        const struct cw_lane *lane = &order->lanes[i];
        if (!lane->key.handle && lane->clock[i] <= order->host[i])
            return i;
        if (lane->clock[i] < order->lanes[idlest].clock[idlest])
            idlest = i;
    }
    if (order->lane_count < CW_LANES)
        return order->lane_count++;
    return idlest;
}

int cw_order_open(struct cw_order *order, struct cw_stream_key key, struct cw_stream_facts facts)
{
    int index = cw_order_find(order, key);
    if (index != CW_NO_LANE)
        return index;
    index = take_lane(order);
    struct cw_lane *lane = &order->lanes[index];
    settle(order, lane->clock, order->lane_count, order->now);
    *lane = (struct cw_lane){.key = key, .facts = facts};
    lane->clock[index] = ++order->now;
    order->host[index] = order->now;
    return index;
}

/* A destroyed stream's work goes on, so its lane stays until the host has waited for it. */
static void close_stream(struct cw_order *order, struct cw_stream_key key)
{
    int lane = cw_order_find(order, key);
    if (lane != CW_NO_LANE)
        order->lanes[lane].key = (struct cw_stream_key){0};
}

void cw_order_close_context(struct cw_order *order, uint64_t context)
{
    for (int i = 0; i < order->lane_count; i++) {
        struct cw_lane *lane = &order->lanes[i];
        if (lane->facts.context == context) {
            settle(order, lane->clock, order->lane_count, order->now);
            lane->key = (struct cw_stream_key){0};
        }
    }
}

/* The legacy stream waits for its context's blocking streams, and they wait for it. */
static void follow_default_stream(struct cw_order *order, int index)
{
    struct cw_lane *lane = &order->lanes[index];
    if (!lane->facts.blocking)
        return;
    bool legacy = lane->key.handle == CW_STREAM_LEGACY;
    for (int i = 0; i < order->lane_count; i++) {
        const struct cw_lane *other = &order->lanes[i];
        bool linked = legacy ? other->facts.blocking : other->key.handle == CW_STREAM_LEGACY;
        if (linked && i != index && other->facts.context == lane->facts.context &&
            other->clock[i] > lane->clock[i])
            join(lane->clock, other->clock, order->lane_count, order->now);
    }
}

struct cw_moment cw_order_issue(struct cw_order *order, int index, enum cw_work work)
{
    struct cw_lane *lane = &order->lanes[index];
    follow_default_stream(order, index);
    lane->clock[index] = ++order->now;
    if (work != CW_PLAIN_WORK)
        lane->signal = order->now;
    if (work == CW_OPAQUE_WORK) {
        lane->opaque = order->now;
        lane->opaque_done = 0;
    }
    return (struct cw_moment){.tick = order->now, .lane = (unsigned)index};
}

bool cw_order_precedes(const struct cw_order *order, struct cw_moment earlier, int lane)
{
    return earlier.tick <= order->host[earlier.lane] ||
           (lane != CW_NO_LANE && earlier.tick <= order->lanes[lane].clock[earlier.lane]);
}

bool cw_order_may_be_unseen(const struct cw_order *order, struct cw_moment earlier, int lane)
{
    if (order->host_outside > earlier.tick || cw_order_is_known_elsewhere(order, earlier))
        return true;
    for (int i = 0; i < order->lane_count; i++) {
        const struct cw_lane *other = &order->lanes[i];
        bool signalled_after =
            other->signal > earlier.tick && other->clock[earlier.lane] >= earlier.tick;
        bool leads_here = lane != CW_NO_LANE && i != earlier.lane && order->lanes[lane].clock[i];
        bool could_wait =
            other->opaque && (!other->opaque_done || other->opaque_done > earlier.tick ||
                              other->opaque > earlier.tick);
        if (signalled_after || (leads_here && could_wait))
            return true;
    }
    return false;
}

static bool is_behind_unfinished(const struct cw_order *order, int lane, bool gates_only)
{
    for (int i = 0; i < order->lane_count; i++) {
        uint64_t tick = gates_only ? order->lanes[i].gate : order->lanes[i].opaque;
        if (tick > order->host[i] && order->lanes[lane].clock[i] > order->host[i])
            return true;
    }
    return false;
}

bool cw_order_is_held(const struct cw_order *order, int lane)
{
    return is_behind_unfinished(order, lane, false);
}

bool cw_order_is_gated(const struct cw_order *order, int lane)
{
    return is_behind_unfinished(order, lane, true);
}

/* A host function counts as finished once it has started, so this takes the tick behind it. */
void cw_order_note_host_work(struct cw_order *order, int lane, bool gates)
{
    uint64_t tick = cw_order_issue(order, lane, CW_PLAIN_WORK).tick;
    order->lanes[lane].host_work = tick;
    if (gates)
        order->lanes[lane].gate = tick;
}

void cw_order_assume(struct cw_order *order, int lane, int other)
{
    join(order->lanes[lane].clock, order->lanes[other].clock, order->lane_count, order->now);
}

void cw_order_host_waited(struct cw_order *order, int lane, uint64_t until)
{
    follow_default_stream(order, lane);
    settle(order, order->lanes[lane].clock, order->lane_count, until);
    order->now++;
}

void cw_order_host_waited_device(struct cw_order *order, int device, uint64_t until)
{
    for (int i = 0; i < order->lane_count; i++) {
        const struct cw_lane *lane = &order->lanes[i];
        bool on_device = device == CW_NO_DEVICE || lane->facts.device == CW_NO_DEVICE ||
                         lane->facts.device == device;
        if (on_device && (lane->clock[i] > order->host[i] || !lane->opaque_done))
            settle(order, lane->clock, order->lane_count, until);
    }
}

static struct cw_recorded_event *find_event(const struct cw_order *order, uint64_t handle)
{
    struct cw_recorded_event *event;
    HASH_FIND(hh, order->events, &handle, sizeof handle, event);
    return event;
}

static void drop(struct cw_order *order, struct cw_recorded_event *event)
{
    HASH_DEL(order->events, event);
    free(event);
}

/* Where an event cannot be kept, what it stands for is taken as finished. */
static struct cw_recorded_event *event_for(struct cw_order *order, uint64_t handle)
{
    struct cw_recorded_event *event = find_event(order, handle);
    if (event)
        return event;
    if (HASH_COUNT(order->events) < CW_EVENTS_MAX && (event = calloc(1, sizeof *event))) {
        event->handle = handle;
        HASH_ADD(hh, order->events, handle, sizeof handle, event);
        if (event->hh.tbl)
            return event;
        free(event);
    }
    cw_order_host_waited_device(order, CW_NO_DEVICE, order->now);
    return NULL;
}

void cw_order_host_waited_event(struct cw_order *order, uint64_t handle, uint64_t until)
{
    const struct cw_recorded_event *event = find_event(order, handle);
    if (!event)
        return;
    settle(order, event->clock, event->lane_count, until);
    if (event->shared)
        order->host_outside = ++order->now;
}

void cw_order_record(struct cw_order *order, uint64_t handle, int lane)
{
    if (lane != CW_NO_LANE)
        cw_order_issue(order, lane, CW_PLAIN_WORK);
    struct cw_recorded_event *event = event_for(order, handle);
    if (!event)
        return;
    /* A thread that is waiting now waits for the earlier record, so that must not be lost. */
    if (!order->event_waiters)
        memset(event->clock, 0, (size_t)event->lane_count * sizeof *event->clock);
    event->lane_count = order->lane_count;
    for (int i = 0; i < order->lane_count; i++) {
        if (lane == CW_NO_LANE || lane == i)
            join(event->clock, order->lanes[i].clock, order->lane_count, order->now);
    }
    if (event->shared)
        join(order->elsewhere, event->clock, event->lane_count, order->now);
}

void cw_order_wait(struct cw_order *order, int lane, uint64_t handle)
{
    const struct cw_recorded_event *event = find_event(order, handle);
    if (!event)
        return;
    if (lane == CW_NO_LANE) {
        /* Streams that do not exist yet wait too, which only the host's clock can say. */
        cw_order_host_waited_event(order, handle, order->now);
        return;
    }
    join(order->lanes[lane].clock, event->clock, event->lane_count, order->now);
    cw_order_issue(order, lane, event->shared ? CW_OPAQUE_WORK : CW_PLAIN_WORK);
}

static void share_event(struct cw_order *order, uint64_t handle)
{
    struct cw_recorded_event *event = event_for(order, handle);
    if (!event)
        return;
    event->shared = true;
    join(order->elsewhere, event->clock, event->lane_count, order->now);
}

static void drop_event(struct cw_order *order, uint64_t handle)
{
    struct cw_recorded_event *event = find_event(order, handle);
    if (event)
        drop(order, event);
}

static void see_done(struct cw_order *order, const struct cw_op *op)
{
    if (op->lane != CW_NO_LANE)
        cw_order_host_waited(order, op->lane, order->now);
    else if (op->address)
        cw_order_host_waited_event(order, op->address, order->now);
    else
        cw_order_host_waited_device(order, CW_NO_DEVICE, order->now);
}

void cw_order_apply(struct cw_order *order, struct cw_op *op)
{
    enum cw_work work = op->order.work;
    switch (op->order.what) {
    case CW_RECORD:
        if (work != CW_PLAIN_WORK)
            cw_order_issue(order, op->lane, work);
        if (op->address)
            cw_order_record(order, op->address, op->lane);
        break;
    case CW_AWAIT:
        cw_order_wait(order, op->lane, op->address);
        if (work != CW_PLAIN_WORK)
            cw_order_issue(order, op->lane, work);
        break;
    case CW_SEEN_DONE:
        see_done(order, op);
        break;
    case CW_SHARE_EVENT:
        share_event(order, op->address);
        break;
    case CW_DROP_EVENT:
        drop_event(order, op->address);
        break;
    case CW_CLOSE_STREAM:
        if (op->address > CW_STREAM_PER_THREAD)
            close_stream(order, (struct cw_stream_key){.handle = op->address});
        break;
    case CW_CALLBACK:
        op->order.moment = cw_order_issue(order, op->lane, work);
        break;
    case CW_CALLBACK_STARTED:
        cw_order_host_waited(order, op->order.moment.lane, op->order.moment.tick);
        break;
    }
}

void cw_order_clear(struct cw_order *order)
{
    while (order->events)
        drop(order, order->events); /* NOLINT(clang-analyzer-unix.Malloc) */
    memset(order, 0, sizeof *order);
}
