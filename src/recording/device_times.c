/* Copies and fills between their call and their end on the device, for the options `device_times`
 * and `hash_payloads`. Nothing here waits for the device: what has finished is collected at the
 * program's later calls. */

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "driver/driver.h"
#include "driver/queries.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"
#include "recording/device_clock.h"
#include "recording/payload.h"
#include "recording/tracing.h"

enum {
    PENDING_MAX = 8192
};

enum hashing {
    NO_HASH,
    HASH_NOW,       /* the call is done with the host's side when it returns */
    HASH_WHEN_DONE, /* a download that is still to come */
    HASH_IF_SAME,   /* an upload that may read its bytes at any time until it lands */
};

struct pending_move {
    uint32_t sequence;
    struct cw_mark start, end;
    enum hashing hashing;
    bool writes_host;
    struct cw_span host;
    uint64_t hash;
    struct pending_move *prev, *next;
};

/* One stream's pending moves, which finish in order. */
struct queue {
    struct cw_device_clock *clock;
    struct cw_stream_key stream;
    struct pending_move *pending;
    struct queue *next;
};

/* Their lock is held over questions to the driver, so that no context ends under those. */
static struct queue *queues;
static size_t pending_count;
static unsigned pauses;

/* The call in progress. */
static _Thread_local struct {
    struct cw_device_clock *clock;
    struct cw_mark start;
    struct pending_move *pending;
    bool paused;
} call_state;

struct saved_modes {
    CUstreamCaptureMode mode;
    int cancel_state;
};

/* Asking about an event would ruin another thread's capture, unless this thread is relaxed. */
static struct saved_modes enter(void)
{
    struct saved_modes saved = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    cw_driver.cuThreadExchangeStreamCaptureMode(&saved.mode);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
    cw_acquire(CW_LOCK_DEVICE_TIMES);
    return saved;
}

static void leave(struct saved_modes saved)
{
    cw_release(CW_LOCK_DEVICE_TIMES);
    pthread_setcancelstate(saved.cancel_state, NULL);
    cw_driver.cuThreadExchangeStreamCaptureMode(&saved.mode);
}

static void trace_payload(const struct pending_move *pending)
{
    uint64_t hash;
    if (!cw_hash_payload(&pending->host, &hash) ||
        (pending->hashing == HASH_IF_SAME && hash != pending->hash))
        return;
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer)
        tracer->payload(pending->sequence, hash);
    cw_unlock();
}

static void trace_time(const struct pending_move *pending)
{
    uint64_t start, duration;
    if (!cw_marks_interval(&pending->start, &pending->end, &start, &duration))
        return;
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer)
        tracer->device_time(pending->sequence, start, duration);
    cw_unlock();
}

static void discard(struct cw_device_clock *clock, struct pending_move *pending)
{
    if (clock) {
        cw_mark_return(clock, &pending->start);
        cw_mark_return(clock, &pending->end);
    }
    free(pending);
}

static void collect_from(struct queue *queue)
{
    bool runs = cw_device_clock_runs(queue->clock);
    struct pending_move *pending;
    while ((pending = queue->pending)) {
        enum cw_mark_state state = runs ? cw_mark_state(&pending->end) : CW_MARK_LOST;
        if (state == CW_MARK_AHEAD)
            return;
        if (state == CW_MARK_PASSED && pending->start.event)
            trace_time(pending);
        if (state == CW_MARK_PASSED && pending->hashing)
            trace_payload(pending);
        DL_DELETE(queue->pending, pending);
        pending_count--;
        discard(queue->clock, pending);
    }
}

static void collect(void)
{
    for (struct queue **link = &queues, *queue; !pauses && (queue = *link);) {
        collect_from(queue);
        if (queue->pending) {
            link = &queue->next;
        } else {
            *link = queue->next;
            free(queue);
        }
    }
}

static void collect_now(void)
{
    struct saved_modes saved = enter();
    collect();
    leave(saved);
}

/* Around a call that may end a context. */
static void pause_collecting(void)
{
    struct saved_modes saved = enter();
    collect();
    pauses++;
    leave(saved);
}

static void resume_collecting(uint64_t ended)
{
    cw_acquire(CW_LOCK_DEVICE_TIMES);
    pauses--;
    cw_device_clock_stop(ended);
    cw_release(CW_LOCK_DEVICE_TIMES);
}

static bool is_move(const struct cw_op *op)
{
    return (op->kind == CW_OP_COPY || op->kind == CW_OP_FILL) && !op->in_graph;
}

static void before(struct cw_step *steps, size_t count)
{
    const struct cw_op *op = &steps->op;
    if ((call_state.paused = op->kind == CW_OP_RESET))
        pause_collecting();
    if (!is_move(&steps[count - 1].op) || steps->op.captured || !cw_tracing_is_on())
        return;

    /* While a stream is captured, any work in the legacy stream could ruin the capture. */
    bool may_mark = op->stream != CW_STREAM_LEGACY || !cw_any_capture();
    struct saved_modes saved = enter();
    collect();
    bool full = pending_count >= PENDING_MAX;
    struct cw_device_clock *clock = call_state.clock = may_mark && !full ? cw_device_clock() : NULL;
    /* The copies of a batch have no times of their own. */
    if (clock && cw_process.options.device_times && count == 1 &&
        !cw_extent_is_empty(op->move.extent))
        call_state.start = cw_mark_take(clock, true);
    leave(saved);
    if (full)
        cw_note(false,
                "over %d copies and fills were under way at once, so some have no device time "
                "or hash",
                PENDING_MAX);
    if (call_state.start.event && !cw_mark_place(&call_state.start, op->stream))
        call_state.start.issued = 0;
}

static void plan_hash(struct pending_move *pending, const struct cw_transfer *move)
{
    bool uploads = move->direction == CW_HOST_TO_DEVICE;
    const struct cw_transfer_side *host = uploads ? &move->from : &move->to;
    if ((host->kind != CW_SIDE_PAGEABLE && host->kind != CW_SIDE_PINNED) ||
        !cw_region_span(&host->region, move->extent, &pending->host))
        return;
    pending->writes_host = !uploads;
    if (move->direction == CW_HOST_TO_HOST)
        return;
    if (!move->async || host->kind == CW_SIDE_PAGEABLE)
        pending->hashing = HASH_NOW;
    else
        pending->hashing = uploads ? HASH_IF_SAME : HASH_WHEN_DONE;
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    const struct cw_op *op = &step->op;
    const struct cw_transfer *move = &effect->move;
    if (!is_move(op) || !cw_tracing_is_on() || op->outcome != CW_ACCEPTED || !move->bytes)
        return;
    struct pending_move *pending = calloc(1, sizeof *pending);
    if (!pending)
        return;
    pending->sequence = cw_tracer_loaded()->last_sequence();
    if (cw_process.options.hash_payloads && op->kind == CW_OP_COPY)
        plan_hash(pending, move);
    DL_APPEND(call_state.pending, pending);
}

/* By the time that an earlier download is seen to have landed, its bytes may be gone. */
static void forget_overwritten(const struct cw_span *span)
{
    for (const struct queue *queue = queues; queue; queue = queue->next) {
        for (struct pending_move *pending = queue->pending; pending; pending = pending->next) {
            if (pending->hashing == HASH_WHEN_DONE && cw_spans_overlap(&pending->host, span))
                pending->hashing = NO_HASH;
        }
    }
}

static bool enqueue(struct cw_device_clock *clock, struct cw_stream_key stream,
                    struct pending_move *pending)
{
    struct queue *queue = queues;
    while (queue && (queue->clock != clock || !cw_same_stream(queue->stream, stream)))
        queue = queue->next;
    if (!queue && (queue = malloc(sizeof *queue))) {
        *queue = (struct queue){clock, stream, NULL, queues};
        queues = queue;
    }
    if (!queue)
        return false;
    DL_APPEND(queue->pending, pending);
    pending_count++;
    return true;
}

/* The end is marked first, since hashing takes time that is not the copy's. */
static bool mark_end(struct cw_device_clock *clock, uint64_t stream, struct pending_move *pending)
{
    if (!clock || (!call_state.start.issued && pending->hashing <= HASH_NOW))
        return false;
    struct saved_modes saved = enter();
    pending->end = cw_mark_take(clock, false);
    leave(saved);
    if (call_state.start.issued) {
        pending->start = call_state.start;
        call_state.start = (struct cw_mark){0};
    }
    return cw_mark_place(&pending->end, stream);
}

static void follow(struct cw_device_clock *clock, uint64_t stream, struct pending_move *pending)
{
    bool marked = mark_end(clock, stream, pending);
    struct saved_modes saved = enter();
    if (pending->writes_host)
        forget_overwritten(&pending->host);
    if (pending->hashing == HASH_NOW)
        collect(); /* so that payloads are traced in the order in which they travelled */
    leave(saved);
    if (pending->hashing == HASH_NOW)
        trace_payload(pending);
    if (pending->hashing == HASH_NOW ||
        (pending->hashing == HASH_IF_SAME && !cw_hash_payload(&pending->host, &pending->hash)))
        pending->hashing = NO_HASH;
    struct cw_stream_key key = cw_stream_key(stream);
    saved = enter();
    if (!marked || !enqueue(clock, key, pending))
        discard(clock, pending);
    leave(saved);
}

/* The first mark in a context is slow. Among allocations that does not show in the program's own
 * timing of its copies. */
static void warm_up(void)
{
    struct saved_modes saved = enter();
    struct cw_device_clock *clock = cw_device_clock();
    if (clock) {
        struct cw_mark mark = cw_mark_take(clock, true);
        cw_mark_return(clock, &mark);
    }
    leave(saved);
}

static void after(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *call = &steps->op;
    if (call_state.paused)
        resume_collecting(call->kind == CW_OP_RESET && call->outcome == CW_ACCEPTED ? call->context
                                                                                    : 0);
    for (struct pending_move *pending = call_state.pending, *next; pending; pending = next) {
        next = pending->next;
        follow(call_state.clock, call->stream, pending);
    }
    if (call_state.start.anchor) {
        struct saved_modes saved = enter();
        cw_mark_return(call_state.clock, &call_state.start);
        leave(saved);
    }
    call_state = (__typeof__(call_state)){0};
    if (call->kind == CW_OP_ALLOC && !call->async && cw_process.options.device_times &&
        cw_tracing_is_on())
        warm_up();
    bool sees_done =
        call->kind == CW_OP_ORDER && call->order.what == CW_SEEN_DONE && !steps->status;
    if (sees_done || call->kind == CW_OP_WAIT || call->kind == CW_OP_FREE ||
        (is_move(call) && !call->async))
        collect_now();
}

static uint32_t start(void)
{
    bool wanted = cw_process.options.device_times || cw_process.options.hash_payloads;
    return wanted ? CW_EVERY_OP & ~CW_OP_BIT(LAUNCH) : 0;
}

const struct cw_checker cw_device_times_checker = {
    .start = start, .before = before, .applied = applied, .after = after, .exiting = collect_now};
