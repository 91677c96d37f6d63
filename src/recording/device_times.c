#include "recording/device_times.h"

#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#include "driver/driver.h"
#include "driver/queries.h"
#include "process/findings.h"
#include "recording/device_clock.h"
#include "recording/payload.h"
#include "recording/tracing.h"

enum {
    FLIGHTS_MAX = 8192
};

enum hashing {
    NO_HASH,
    HASH_NOW,     /* the call is done with the host's side when it returns */
    HASH_LANDED,  /* a download that is still to come */
    HASH_IF_SAME, /* an upload that may read its bytes at any time until it lands */
};

struct flight {
    uint32_t sequence;
    struct cw_mark start, end;
    enum hashing hashing;
    bool writes_host;
    struct cw_span host;
    uint64_t hash;
    struct flight *prev, *next;
};

/* One stream's flights, which land in order. */
struct queue {
    struct cw_device_clock *clock;
    struct cw_stream_key stream;
    struct flight *flights;
    struct queue *next;
};

/* It comes before the reporter's lock and the model's. It is held over questions to the driver, so
 * that no context ends under them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue *queues;
static size_t flight_count;
static unsigned pauses;

/* The call in progress. */
static _Thread_local struct {
    struct cw_device_clock *clock;
    struct cw_mark start;
    struct flight *flights;
    bool paused;
} call_state;

struct turn {
    CUstreamCaptureMode mode;
    int cancel_state;
};

/* Asking about an event would ruin another thread's capture, unless this thread is relaxed. */
static struct turn take_turn(void)
{
    struct turn turn = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    cw_driver.cuThreadExchangeStreamCaptureMode(&turn.mode);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &turn.cancel_state);
    pthread_mutex_lock(&lock);
    return turn;
}

static void end_turn(struct turn turn)
{
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(turn.cancel_state, NULL);
    cw_driver.cuThreadExchangeStreamCaptureMode(&turn.mode);
}

static void trace_payload(const struct flight *flight)
{
    uint64_t hash;
    if (!cw_hash_payload(&flight->host, &hash) ||
        (flight->hashing == HASH_IF_SAME && hash != flight->hash))
        return;
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer)
        tracer->payload(flight->sequence, hash);
    cw_unlock();
}

static void trace_time(const struct flight *flight)
{
    uint64_t start, duration;
    if (!cw_marks_interval(&flight->start, &flight->end, &start, &duration))
        return;
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer)
        tracer->device_time(flight->sequence, start, duration);
    cw_unlock();
}

static void discard(struct cw_device_clock *clock, struct flight *flight)
{
    if (clock) {
        cw_mark_return(clock, &flight->start);
        cw_mark_return(clock, &flight->end);
    }
    free(flight);
}

static void collect_from(struct queue *queue)
{
    bool runs = cw_device_clock_runs(queue->clock);
    struct flight *flight;
    while ((flight = queue->flights)) {
        enum cw_mark_state state = runs ? cw_mark_state(&flight->end) : CW_MARK_LOST;
        if (state == CW_MARK_AHEAD)
            return;
        if (state == CW_MARK_PASSED && flight->start.event)
            trace_time(flight);
        if (state == CW_MARK_PASSED && flight->hashing)
            trace_payload(flight);
        DL_DELETE(queue->flights, flight);
        flight_count--;
        discard(queue->clock, flight);
    }
}

static void collect(void)
{
    for (struct queue **link = &queues, *queue; !pauses && (queue = *link);) {
        collect_from(queue);
        if (queue->flights) {
            link = &queue->next;
        } else {
            *link = queue->next;
            free(queue);
        }
    }
}

void cw_device_times_collect(void)
{
    if (!cw_device_times_wanted() || !cw_process.watching)
        return;
    int saved_errno = errno;
    struct turn turn = take_turn();
    collect();
    end_turn(turn);
    errno = saved_errno;
}

void cw_device_times_pause(void)
{
    if (!cw_device_times_wanted())
        return;
    struct turn turn = take_turn();
    collect();
    pauses++;
    end_turn(turn);
}

void cw_device_times_resume(uint64_t ended)
{
    if (!cw_device_times_wanted())
        return;
    pthread_mutex_lock(&lock);
    pauses--;
    cw_device_clock_stop(ended);
    pthread_mutex_unlock(&lock);
}

static bool is_move(const struct cw_op *op)
{
    return (op->kind == CW_OP_COPY || op->kind == CW_OP_FILL) && !op->in_graph;
}

static void collect_unless_interrupted(void)
{
    if (!cw_thread.inside)
        cw_device_times_collect();
}

/* Registered after the driver's and the runtime's own handlers, so it runs before them. */
static void collect_at_exit(void)
{
    static atomic_bool registered;
    if (!atomic_exchange(&registered, true))
        atexit(collect_unless_interrupted);
}

void cw_device_times_before(const struct cw_step *steps, size_t count)
{
    const struct cw_op *op = &steps->op;
    if ((call_state.paused = op->kind == CW_OP_RESET))
        cw_device_times_pause();
    if (!is_move(&steps[count - 1].op) || steps->op.captured || !cw_tracing_is_on())
        return;
    collect_at_exit();
    /* While a stream is captured, any work in the legacy stream could ruin the capture. */
    bool may_mark = op->stream != CW_STREAM_LEGACY || !cw_any_capture();
    struct turn turn = take_turn();
    collect();
    bool full = flight_count >= FLIGHTS_MAX;
    struct cw_device_clock *clock = call_state.clock = may_mark && !full ? cw_device_clock() : NULL;
    /* The copies of a batch have no times of their own. */
    if (clock && cw_process.options.device_times && count == 1 && !cw_extent_is_empty(op->extent))
        call_state.start = cw_mark_take(clock, true);
    end_turn(turn);
    if (full)
        cw_note(false,
                "over %d copies and fills were under way at once, so some have no device time "
                "or hash",
                FLIGHTS_MAX);
    if (call_state.start.event && !cw_mark_place(&call_state.start, op->stream))
        call_state.start.issued = 0;
}

static void plan_hash(struct flight *flight, const struct cw_event_move *move)
{
    bool uploads = move->direction == CW_HOST_TO_DEVICE;
    const struct cw_event_side *host = uploads ? &move->from : &move->to;
    if ((host->kind != CW_SIDE_PAGEABLE && host->kind != CW_SIDE_PINNED) ||
        !cw_region_span(&host->region, move->extent, &flight->host))
        return;
    flight->writes_host = !uploads;
    if (move->direction == CW_HOST_TO_HOST)
        return;
    if (!move->async || host->kind == CW_SIDE_PAGEABLE)
        flight->hashing = HASH_NOW;
    else
        flight->hashing = uploads ? HASH_IF_SAME : HASH_LANDED;
}

void cw_device_times_note(const struct cw_op *op, const struct cw_event_move *move,
                          uint32_t sequence)
{
    if (!is_move(op) || op->outcome != CW_ACCEPTED || !move->bytes)
        return;
    struct flight *flight = calloc(1, sizeof *flight);
    if (!flight)
        return;
    flight->sequence = sequence;
    if (cw_process.options.hash_payloads && op->kind == CW_OP_COPY)
        plan_hash(flight, move);
    DL_APPEND(call_state.flights, flight);
}

/* By the time that an earlier download is seen to have landed, its bytes may be gone. */
static void forget_overwritten(const struct cw_span *span)
{
    for (const struct queue *queue = queues; queue; queue = queue->next) {
        for (struct flight *flight = queue->flights; flight; flight = flight->next) {
            if (flight->hashing == HASH_LANDED && cw_spans_overlap(&flight->host, span))
                flight->hashing = NO_HASH;
        }
    }
}

static bool enqueue(struct cw_device_clock *clock, struct cw_stream_key stream,
                    struct flight *flight)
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
    DL_APPEND(queue->flights, flight);
    flight_count++;
    return true;
}

/* The end is marked first, since hashing takes time that is not the copy's. */
static bool mark_end(struct cw_device_clock *clock, uint64_t stream, struct flight *flight)
{
    if (!clock || (!call_state.start.issued && flight->hashing <= HASH_NOW))
        return false;
    struct turn turn = take_turn();
    flight->end = cw_mark_take(clock, false);
    end_turn(turn);
    if (call_state.start.issued) {
        flight->start = call_state.start;
        call_state.start = (struct cw_mark){0};
    }
    return cw_mark_place(&flight->end, stream);
}

static void launch(struct cw_device_clock *clock, uint64_t stream, struct flight *flight)
{
    bool marked = mark_end(clock, stream, flight);
    struct turn turn = take_turn();
    if (flight->writes_host)
        forget_overwritten(&flight->host);
    if (flight->hashing == HASH_NOW)
        collect(); /* so that payloads are traced in the order in which they travelled */
    end_turn(turn);
    if (flight->hashing == HASH_NOW)
        trace_payload(flight);
    if (flight->hashing == HASH_NOW ||
        (flight->hashing == HASH_IF_SAME && !cw_hash_payload(&flight->host, &flight->hash)))
        flight->hashing = NO_HASH;
    struct cw_stream_key key = cw_stream_key(stream);
    turn = take_turn();
    if (!marked || !enqueue(clock, key, flight))
        discard(clock, flight);
    end_turn(turn);
}

/* The first mark in a context is slow. Among allocations that does not show in the program's own
 * timing of its copies. */
static void warm_up(void)
{
    struct turn turn = take_turn();
    struct cw_device_clock *clock = cw_device_clock();
    if (clock) {
        struct cw_mark mark = cw_mark_take(clock, true);
        cw_mark_return(clock, &mark);
    }
    end_turn(turn);
}

void cw_device_times_after(const struct cw_op *call)
{
    if (call_state.paused)
        cw_device_times_resume(call->outcome == CW_ACCEPTED ? call->context : 0);
    for (struct flight *flight = call_state.flights, *next; flight; flight = next) {
        next = flight->next;
        launch(call_state.clock, call->stream, flight);
    }
    if (call_state.start.anchor) {
        struct turn turn = take_turn();
        cw_mark_return(call_state.clock, &call_state.start);
        end_turn(turn);
    }
    call_state = (__typeof__(call_state)){0};
    if (call->kind == CW_OP_ALLOC && !call->async && cw_process.options.device_times &&
        cw_tracing_is_on())
        warm_up();
    if (call->kind == CW_OP_WAIT || call->kind == CW_OP_FREE || (is_move(call) && !call->async))
        cw_device_times_collect();
}
