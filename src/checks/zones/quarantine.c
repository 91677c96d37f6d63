#include "checks/zones/quarantine.h"

#include <utlist.h>

#include "checks/zones/checks.h"
#include "checks/zones/exports.h"
#include "checks/zones/guard.h"
#include "checks/zones/pools.h"

enum {
    HELD_MAX = 8192, /* in each queue */
    PRESSURE_EVERY_NS = 100000000,
    LAST_CHECKS_NS = 100000000
};

/* Chunks that can go back at any time queue here, and the others in their contexts. In one queue,
 * a free in stream order would have to pass thousands that it cannot give back. */
static struct cw_held_chunks unbound;
static uint64_t held_bytes, held_so_far;

void cw_quarantine_forget(struct cw_chunk *chunk)
{
    if (!chunk->queue)
        return;
    DL_DELETE2(chunk->queue->oldest, chunk, previous_held, next_held);
    chunk->queue->count--;
    chunk->queue = NULL;
    held_bytes -= chunk->size;
}

static uint64_t bytes_on(const struct cw_held_chunks *queue, int device)
{
    uint64_t bytes = 0;
    for (const struct cw_chunk *chunk = queue->oldest; chunk; chunk = chunk->next_held) {
        if (chunk->kind == CW_MEMORY_DEVICE && chunk->context->device == device)
            bytes += chunk->guarded ? chunk->mapped.end - chunk->mapped.first : chunk->size;
    }
    return bytes;
}

uint64_t cw_quarantine_bytes_on(int device)
{
    uint64_t bytes = bytes_on(&unbound, device);
    for (const struct cw_context *context = cw_contexts; context; context = context->next)
        bytes += bytes_on(&context->held, device);
    return bytes;
}

void cw_chunk_end(struct cw_chunk *chunk)
{
    if (chunk->event)
        cw_driver.cuEventDestroy_v2(chunk->event);
    if (chunk->shared)
        cw_exports_withdraw(chunk->address);
    cw_lock();
    cw_pool_dismiss(chunk);
    cw_chunk_dispose(chunk);
    cw_unlock();
}

static void give_back_to_pool(const struct cw_chunk *chunk)
{
    const struct cw_context *context = chunk->context;
    if (!context || !chunk->event || !cw_driver.cuEventQuery(chunk->event))
        cw_driver.cuMemFree_v2(chunk->base);
    else if (!cw_driver.cuStreamWaitEvent(context->releases, chunk->event, 0))
        cw_driver.cuMemFreeAsync(chunk->base, context->releases);
}

void cw_give_back(struct cw_chunk *chunk)
{
    struct cw_saved_context saved = cw_context_enter(chunk->context);
    if (chunk->guarded)
        cw_guard_release(chunk);
    else if (cw_chunk_is_pooled(chunk))
        give_back_to_pool(chunk);
    else if (chunk->kind == CW_MEMORY_PINNED)
        cw_driver.cuMemFreeHost((void *)chunk->base);
    else
        cw_driver.cuMemFree_v2(chunk->base);
    cw_context_leave(saved);
    cw_chunk_end(chunk);
}

static bool leaves_at_once(const struct cw_chunk *chunk)
{
    return cw_chunk_is_pooled(chunk) || (chunk->guarded && !chunk->mapped.first);
}

static void take_out(struct cw_chunk *chunk, struct cw_chunk **leaving)
{
    bool is_ours = !chunk->gone;
    cw_quarantine_forget(chunk);
    cw_chunk_remove(chunk);
    if (is_ours)
        LL_PREPEND2(*leaving, chunk, next_held);
    else
        cw_chunk_dispose(chunk);
}

static void give_back_all(struct cw_chunk *leaving, const struct cw_context *waited)
{
    while (leaving) {
        struct cw_chunk *chunk = leaving;
        leaving = chunk->next_held;
        /* It was freed in stream order, and unmapping waits for nothing. */
        if (chunk->mapped.first && chunk->context != waited)
            cw_context_wait(chunk->context);
        cw_give_back(chunk);
    }
}

/* Other processes, and the driver itself, need memory too and cannot ask for it. */
static uint64_t allowance(const struct cw_context *context)
{
    static _Atomic uint64_t next_look;
    static atomic_bool scarce;
    uint64_t now = cw_now(), free_bytes, total, wanted = cw_process.options.quarantine;
    if (now >= next_look) {
        next_look = now + PRESSURE_EVERY_NS;
        struct cw_saved_context saved = cw_context_enter(context);
        scarce =
            cw_device_memory(&free_bytes, &total) && free_bytes < wanted && free_bytes < total / 16;
        cw_context_leave(saved);
    }
    return scarce ? 0 : wanted;
}

static struct cw_chunk *first_to_leave(const struct cw_held_chunks *queue)
{
    struct cw_chunk *chunk = queue ? queue->oldest : NULL;
    while (chunk && chunk->checks_aside)
        chunk = chunk->next_held;
    return chunk;
}

/* The oldest that can leave now, while the queue is full or more than `room` is held. */
static struct cw_chunk *next_to_leave(const struct cw_held_chunks *queue,
                                      const struct cw_held_chunks *waited, uint64_t room)
{
    if (queue->count >= HELD_MAX && (queue == &unbound || queue == waited))
        return first_to_leave(queue);
    if (held_bytes <= room)
        return NULL;
    struct cw_chunk *a = first_to_leave(&unbound), *b = first_to_leave(waited);
    return a && (!b || a->held_as < b->held_as) ? a : b;
}

bool cw_quarantine_hold(struct cw_chunk *chunk, const struct cw_context *waited, bool insist)
{
    uint64_t limit = allowance(chunk->context);
    uint64_t room = chunk->size <= limit ? limit - chunk->size : limit;
    struct cw_held_chunks *queue = leaves_at_once(chunk) ? &unbound : &chunk->context->held;
    struct cw_chunk *leaving = NULL;
    cw_lock();
    for (struct cw_chunk *old; (old = next_to_leave(queue, waited ? &waited->held : NULL, room));)
        take_out(old, &leaving);
    bool holds = insist || chunk->checks_aside ||
                 (held_bytes + chunk->size <= limit && queue->count < HELD_MAX);
    if (holds) {
        chunk->state = CW_CHUNK_HELD;
        chunk->queue = queue;
        chunk->held_as = ++held_so_far;
        DL_APPEND2(queue->oldest, chunk, previous_held, next_held);
        queue->count++;
        held_bytes += chunk->size;
    }
    cw_unlock();
    give_back_all(leaving, waited);
    return holds;
}

static void take_all(struct cw_held_chunks *queue, bool only_pooled, struct cw_chunk **leaving)
{
    for (struct cw_chunk *chunk = queue->oldest, *next; chunk; chunk = next) {
        next = chunk->next_held;
        if (!chunk->checks_aside && (!only_pooled || cw_chunk_is_pooled(chunk)))
            take_out(chunk, leaving);
    }
}

bool cw_quarantine_empty(enum cw_held which)
{
    struct cw_chunk *leaving = NULL;
    for (struct cw_context *context = cw_contexts; context; context = context->next)
        cw_checks_collect(context, LAST_CHECKS_NS);
    bool may_wait = which == CW_ALL_HELD && !cw_any_capture();
    cw_lock();
    take_all(&unbound, !may_wait, &leaving);
    for (struct cw_context *context = cw_contexts; context && may_wait; context = context->next)
        take_all(&context->held, false, &leaving);
    cw_unlock();
    give_back_all(leaving, NULL);
    return leaving != NULL;
}
