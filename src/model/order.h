/* Happens-before between streams, as vector clocks of a fixed size.
 *
 * All host threads share one clock, since the locks between them cannot be seen. That, and every
 * other shortcut here, can only add order: it may hide a race, and never invents one. */
#pragma once

#include "model/op.h"

enum {
    CW_LANES = 64,
    CW_EVENTS_MAX = 1 << 16
};

/* The default streams have one handle, and differ by context and thread. */
struct cw_stream_key {
    uint64_t handle, context, thread;
};

static inline bool cw_same_stream(struct cw_stream_key a, struct cw_stream_key b)
{
    return a.handle == b.handle && a.context == b.context && a.thread == b.thread;
}

struct cw_stream_facts {
    uint64_t context;
    int device;
    bool blocking; /* ordered against its context's legacy stream */
};

struct cw_lane {
    struct cw_stream_key key;
    struct cw_stream_facts facts;
    uint64_t clock[CW_LANES]; /* the last tick of each lane that its next op comes after */
    uint64_t opaque;          /* its last kernel, callback or outside wait */
    uint64_t opaque_done;     /* when the host learnt that this had finished */
    /* See cw_order_note_host_work. */
    uint64_t host_work; /* the tick behind its last such work */
    uint64_t gate;      /* and behind the last that could hold it up */
    uint64_t signal;    /* its last op that a poller could notice */
};

struct cw_recorded_event;

/* All zero is a process with no work yet. */
struct cw_order {
    uint64_t now;
    uint64_t host[CW_LANES]; /* what the host knows to be finished */
    uint64_t
        elsewhere[CW_LANES]; /* what another process can have waited for, and told the host of */
    uint64_t host_outside;   /* when the host last waited for something unseen */
    int event_waiters;       /* threads inside a call that waits for an event or queries one */
    int lane_count, last_found;
    struct cw_lane lanes[CW_LANES];
    struct cw_recorded_event *events;
};

int cw_order_find(struct cw_order *order, struct cw_stream_key key);
/* With every lane in use, the work of the longest idle one is taken as finished. */
int cw_order_open(struct cw_order *order, struct cw_stream_key key, struct cw_stream_facts facts);

void cw_order_close_context(struct cw_order *order, uint64_t context);

struct cw_moment cw_order_issue(struct cw_order *order, int lane, enum cw_work work);
static inline struct cw_moment cw_order_latest(const struct cw_order *order, int lane)
{
    return (struct cw_moment){.tick = order->lanes[lane].clock[lane], .lane = (unsigned)lane};
}

/* Whether `earlier` is before the lane's latest op; with CW_NO_LANE, whether it has finished. */
bool cw_order_precedes(const struct cw_order *order, struct cw_moment earlier, int lane);
/* Whether `earlier` can have been waited for in another process. */
static inline bool cw_order_is_known_elsewhere(const struct cw_order *order,
                                               struct cw_moment earlier)
{
    return earlier.tick <= order->elsewhere[earlier.lane];
}
/* Whether polling or an outside wait may have put `earlier` before the lane's latest op. */
bool cw_order_may_be_unseen(const struct cw_order *order, struct cw_moment earlier, int lane);
/* Whether the lane's latest op is behind a kernel or a wait that may still be waiting. */
bool cw_order_is_held(const struct cw_order *order, int lane);
/* The same for callbacks and outside waits alone, with which a program holds a stream on purpose.
 */
bool cw_order_is_gated(const struct cw_order *order, int lane);
/* The lane's latest op may write host memory or wait for the CPU; with `gates`, on purpose. */
void cw_order_note_host_work(struct cw_order *order, int lane, bool gates);
/* As if the lane had waited for the other one. */
void cw_order_assume(struct cw_order *order, int lane, int other);

/* The host has waited. Only work up to the tick `until`, read before it began to, is covered. */
void cw_order_host_waited(struct cw_order *order, int lane, uint64_t until);
void cw_order_host_waited_device(struct cw_order *order, int device, uint64_t until);
void cw_order_host_waited_event(struct cw_order *order, uint64_t event, uint64_t until);

/* With CW_NO_LANE these stand for every lane. */
void cw_order_record(struct cw_order *order, uint64_t event, int lane);
void cw_order_wait(struct cw_order *order, int lane, uint64_t event);

/* An op of the kind CW_OP_ORDER that CUDA has accepted. */
void cw_order_apply(struct cw_order *order, struct cw_op *op);
void cw_order_clear(struct cw_order *order);
