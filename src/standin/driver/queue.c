// When work runs. It runs inside the call that submits it, unless its stream is held up by a host
// function or a wait for a value. Then it queues, so that a program may release that hold later.
#include <signal.h>
#include <time.h>

#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

enum {
    QUEUE_LIMIT = 1 << 16,
    POLL_NANOSECONDS = 200000
};

struct cw_queued {
    cw_work work;
    struct cw_standin_mark mark, after;
    void *snapshot;
    struct cw_queued *prev, *next;
};

static CUstream busy; // the streams whose queues are not empty
static uint64_t last_serial;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

bool cw_is_reached(struct cw_standin_mark mark)
{
    for (CUstream stream = busy; stream; stream = stream->next_busy)
        if (stream->object.id == mark.stream)
            return stream->queue->mark.serial > mark.serial;
    return true;
}

static bool are_ordered(CUstream a, CUstream b)
{
    CUcontext context = a->object.context;
    return a == b ||
           (context == b->object.context && !((a->flags | b->flags) & CU_STREAM_NON_BLOCKING) &&
            (a == context->legacy_stream || b == context->legacy_stream));
}

static bool has_earlier_work(CUstream stream, uint64_t serial)
{
    for (CUstream other = busy; other; other = other->next_busy)
        if (other->queue->mark.serial < serial && are_ordered(stream, other))
            return true;
    return false;
}

static bool can_start(CUstream stream)
{
    return !has_earlier_work(stream, stream->queue->mark.serial) &&
           cw_is_reached(stream->queue->after);
}

// Returns false if the work is still waiting for a value.
static bool run(CUstream stream, cw_work *work, struct cw_standin_mark mark)
{
    CUcontext context = stream->object.context;
    int status = context->fault ? context->fault : cw_work_run(work, mark);
    if (status == CUDA_ERROR_NOT_READY)
        return false;
    context->fault = status;
    return true;
}

static void retire_first(CUstream stream)
{
    struct cw_queued *first = stream->queue;
    DL_DELETE(stream->queue, first);
    stream->queue_length--;
    if (!stream->queue) {
        LL_DELETE2(busy, stream, next_busy);
        if (stream->destroyed)
            free(stream);
    }
    cw_work_release(&first->work);
    free(first->snapshot);
    free(first);
    pthread_cond_broadcast(&changed);
}

// Runs all that can run, except host functions.
static void advance(void)
{
    for (CUstream stream = busy; stream;) {
        struct cw_queued *first = stream->queue;
        if (first->work.type != CU_GRAPH_NODE_TYPE_HOST && can_start(stream) &&
            run(stream, &first->work, first->mark)) {
            retire_first(stream);
            stream = busy;
        } else {
            stream = stream->next_busy;
        }
    }
}

// Nothing announces a write to a value that a stream waits for, so waiting means polling.
static void pause_briefly(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += POLL_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&changed, &cw_lock, &until);
    advance();
}

static void call_host_function(CUstream stream)
{
    CUDA_HOST_NODE_PARAMS_v2 host = stream->queue->work.host;
    cw_thread.depth = 0;
    pthread_mutex_unlock(&cw_lock);
    host.fn(host.userData);
    pthread_mutex_lock(&cw_lock);
    cw_thread.depth = 1;
    retire_first(stream);
}

static void *serve(void *unused)
{
    pthread_mutex_lock(&cw_lock);
    cw_thread = (struct cw_standin_thread){.depth = 1, .in_callback = true};
    for (;;) {
        advance();
        CUstream next = NULL;
        for (CUstream stream = busy; stream; stream = stream->next_busy)
            if (stream->queue->work.type == CU_GRAPH_NODE_TYPE_HOST && can_start(stream) &&
                (!next || stream->queue->mark.serial < next->queue->mark.serial))
                next = stream;
        if (next)
            call_host_function(next);
        else if (busy)
            pause_briefly();
        else
            pthread_cond_wait(&changed, &cw_lock);
    }
    return unused;
}

static int start_server(void)
{
    static bool started;
    if (!started) {
        pthread_t thread;
        sigset_t all, before;
        sigfillset(&all);
        sigdelset(&all, SIGSEGV); /* a real copy engine does not mind a protected page */
        pthread_sigmask(SIG_SETMASK, &all, &before);
        started = !pthread_create(&thread, NULL, serve, NULL) && !pthread_detach(thread);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    return started ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}

static int prepare(struct cw_queued *queued)
{
    if (queued->work.type == CU_GRAPH_NODE_TYPE_MEMCPY)
        TRY(cw_stage_source(&queued->work.memcpy.copyParams, &queued->snapshot));
    TRY(cw_work_retain(&queued->work));
    int status = cw_work_issue(&queued->work, queued->mark);
    if (status)
        cw_work_release(&queued->work);
    return status;
}

static int enqueue(CUstream stream, const cw_work *work, struct cw_standin_mark mark,
                   struct cw_standin_mark after)
{
    TRY(start_server());
    struct cw_queued *queued = malloc(sizeof *queued);
    ALLOCATED(queued);
    *queued = (struct cw_queued){.work = *work, .mark = mark, .after = after};
    int status = prepare(queued);
    if (status) {
        free(queued->snapshot);
        free(queued);
        return status;
    }
    if (!stream->queue)
        LL_PREPEND2(busy, stream, next_busy);
    DL_APPEND(stream->queue, queued);
    stream->queue_length++;
    pthread_cond_broadcast(&changed);
    return CUDA_SUCCESS;
}

int cw_issue(CUstream stream, cw_work *work)
{
    struct cw_standin_mark mark = {stream->object.id, ++last_serial}, after = {0};
    if (work->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT && cw_is(work->eventWait.event, CW_EVENT))
        after = work->eventWait.event->mark;
    bool may_block =
        work->type == CU_GRAPH_NODE_TYPE_HOST || work->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
    if (may_block || has_earlier_work(stream, mark.serial) || !cw_is_reached(after)) {
        TRY(enqueue(stream, work, mark, after));
    } else {
        TRY(cw_work_issue(work, mark));
        run(stream, work, mark);
    }
    advance();
    return CUDA_SUCCESS;
}

int cw_submit(CUstream stream, cw_work *work)
{
    TRY(cw_work_check(work));
    return stream->capture ? cw_capture_add(stream, work) : cw_issue(stream, work);
}

bool cw_is_idle(CUstream stream)
{
    return !has_earlier_work(stream, UINT64_MAX);
}

void cw_wait_for_mark(struct cw_standin_mark mark)
{
    while (!cw_is_reached(mark))
        pause_briefly();
}

void cw_wait_for_room(CUstream stream)
{
    if (stream->queue_length >= QUEUE_LIMIT)
        cw_wait_for_mark(stream->queue->mark);
}

void cw_wait_for_stream(CUstream stream)
{
    if (cw_is_idle(stream))
        return;
    // An empty piece of work also waits for the streams that this one is ordered with.
    struct cw_standin_mark mark = {stream->object.id, last_serial + 1};
    cw_issue(stream, &(cw_work){.type = CU_GRAPH_NODE_TYPE_EMPTY});
    cw_wait_for_mark(mark);
}

void cw_wait_for_context(CUcontext context)
{
    uint64_t serial = last_serial;
    for (CUstream stream = busy; stream;) {
        if (stream->object.context == context && stream->queue->mark.serial <= serial) {
            cw_wait_for_mark((struct cw_standin_mark){stream->object.id, serial});
            stream = busy;
        } else {
            stream = stream->next_busy;
        }
    }
}
