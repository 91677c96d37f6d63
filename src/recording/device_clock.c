/* CUDA only tells the time between two events. An anchor is an event in an idle stream of our own,
 * which the device passes within microseconds, so its time on the host's clock is known. */
#include "recording/device_clock.h"

#include <stdlib.h>

#include "device/contexts.h"
#include "process/process.h"

enum {
    SPARES_MAX = 256,
    /* The two clocks drift, and CUDA's answers are floats. */
    ANCHOR_NANOSECONDS = 250000000
};

struct cw_anchor {
    struct cw_mark mark;
    unsigned users;
};

/* Never freed, since marks may outlast their context. */
struct cw_device_clock {
    struct cw_context *context; /* NULL once that has ended */
    unsigned long long context_id;
    CUstream idle_stream;
    struct cw_anchor *anchor;
    size_t spare_count;
    CUevent spares[SPARES_MAX];
};

static void put_back(struct cw_device_clock *clock, CUevent event)
{
    if (!event || !clock->context)
        return;
    if (clock->spare_count < SPARES_MAX)
        clock->spares[clock->spare_count++] = event;
    else
        cw_driver.cuEventDestroy_v2(event);
}

static void let_go(struct cw_device_clock *clock, struct cw_anchor *anchor)
{
    if (!anchor || --anchor->users)
        return;
    put_back(clock, anchor->mark.event);
    free(anchor);
}

static void stop(struct cw_device_clock *clock)
{
    clock->context->clock = NULL;
    clock->context = NULL;
    let_go(clock, clock->anchor);
}

void cw_device_clock_stop(uint64_t handle)
{
    const struct cw_context *context = cw_context_of(handle);
    if (context && context->clock)
        stop(context->clock);
}

/* The id catches an end that no hook has seen. */
bool cw_device_clock_runs(struct cw_device_clock *clock)
{
    unsigned long long id;
    if (clock->context &&
        (cw_driver.cuCtxGetId((CUcontext)clock->context->handle, &id) || id != clock->context_id))
        stop(clock);
    return clock->context != NULL;
}

struct cw_device_clock *cw_device_clock(void)
{
    struct cw_context *context = cw_driver.cuCtxGetId ? cw_context_current() : NULL;
    struct cw_device_clock *clock = context ? context->clock : NULL;
    if (!context || (clock && cw_device_clock_runs(clock)))
        return clock;
    unsigned long long id;
    if (cw_driver.cuCtxGetId((CUcontext)context->handle, &id) ||
        !(clock = calloc(1, sizeof *clock)))
        return NULL;
    clock->context = context;
    clock->context_id = id;
    return context->clock = clock;
}

static struct cw_mark take(struct cw_device_clock *clock)
{
    CUevent event = clock->spare_count ? clock->spares[--clock->spare_count] : NULL;
    if (!event && cw_driver.cuEventCreate(&event, CU_EVENT_DEFAULT))
        event = NULL;
    return (struct cw_mark){.event = event};
}

/* Not in the current context, which may be a green one that ends sooner. */
static bool make_idle_stream(struct cw_device_clock *clock)
{
    struct cw_saved_context saved = cw_context_enter(clock->context);
    bool made = !cw_driver.cuStreamCreate(&clock->idle_stream, CU_STREAM_NON_BLOCKING);
    cw_context_leave(saved);
    return made;
}

static void renew_anchor(struct cw_device_clock *clock)
{
    if (!clock->idle_stream && !make_idle_stream(clock))
        return;
    struct cw_anchor *anchor = malloc(sizeof *anchor);
    if (!anchor)
        return;
    *anchor = (struct cw_anchor){take(clock), 1};
    if (!cw_mark_place(&anchor->mark, (uint64_t)clock->idle_stream)) {
        let_go(clock, anchor);
        return;
    }
    let_go(clock, clock->anchor);
    clock->anchor = anchor;
}

struct cw_mark cw_mark_take(struct cw_device_clock *clock, bool starts_interval)
{
    if (!starts_interval)
        return take(clock);
    if (!clock->anchor || cw_now() > clock->anchor->mark.issued + ANCHOR_NANOSECONDS)
        renew_anchor(clock);
    if (!clock->anchor)
        return (struct cw_mark){0};
    struct cw_mark mark = take(clock);
    mark.anchor = clock->anchor;
    mark.anchor->users++;
    return mark;
}

bool cw_mark_place(struct cw_mark *mark, uint64_t stream)
{
    mark->issued = cw_now();
    return mark->event && !cw_driver.cuEventRecord(mark->event, (CUstream)stream);
}

void cw_mark_return(struct cw_device_clock *clock, struct cw_mark *mark)
{
    put_back(clock, mark->event);
    let_go(clock, mark->anchor);
    *mark = (struct cw_mark){0};
}

enum cw_mark_state cw_mark_state(const struct cw_mark *mark)
{
    CUresult status = mark->event ? cw_driver.cuEventQuery(mark->event) : CUDA_SUCCESS;
    if (status)
        return status == CUDA_ERROR_NOT_READY ? CW_MARK_AHEAD : CW_MARK_LOST;
    return CW_MARK_PASSED;
}

static bool between(const struct cw_mark *first, const struct cw_mark *last, int64_t *nanoseconds)
{
    float milliseconds;
    if (cw_driver.cuEventElapsedTime(&milliseconds, first->event, last->event))
        return false;
    *nanoseconds = (int64_t)((double)milliseconds * 1e6);
    return true;
}

bool cw_marks_interval(const struct cw_mark *first, const struct cw_mark *last, uint64_t *start,
                       uint64_t *duration)
{
    int64_t after_anchor, length;
    if (!between(first, last, &length) || length < 0)
        return false;
    *duration = (uint64_t)length;
    *start = first->issued;
    /* The anchor may still be stuck behind another stream that shares its hardware queue. */
    struct cw_mark *anchor = &first->anchor->mark;
    if (!between(anchor, first, &after_anchor))
        return true;
    /* No mark is passed before it is issued. If one seems to be, the anchor was passed later. */
    uint64_t estimate = anchor->issued + (uint64_t)after_anchor;
    if (estimate < first->issued)
        anchor->issued += first->issued - estimate;
    else
        *start = estimate;
    return true;
}
