#include "checks/zones/zones.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "checks/zones/checks.h"
#include "device/launches.h"
#include "process/findings.h"
#include "process/time_share.h"
#include "report/words.h"

/* The host waits only for cuwarden's own stream, and even so never for long: the hardware may have
 * queued that behind a kernel which is waiting for the host. */
enum {
    PAINT_NS = 5000000,
    AT_SYNCHRONISATION_NS = 300000,
    AT_FREE_NS = 1000000000,
    AT_END_NS = 2000000000
};

enum {
    CHUNKS_PER_ROUND = 8,
    CHUNKS_LOOKED_AT = 32
};

static atomic_bool paint_pending;
static _Atomic uint64_t without_zones, left_unchecked;
static struct cw_time_share budget;

static bool paint_one(const struct cw_chunk *chunk, uint64_t address, uint32_t bytes,
                      CUstream stream)
{
    if (cw_chunk_is_on_host(chunk)) {
        memset((void *)address, CW_ZONE_BYTE, bytes);
        return true;
    }
    /* A copy, unlike a fill, needs no room on the multiprocessors. */
    return !bytes || !cw_driver.cuMemcpyHtoDAsync_v2(address, chunk->context->mailbox->pattern,
                                                     bytes, stream);
}

static bool paint(struct cw_chunk *chunk, CUstream stream)
{
    struct cw_context *context = chunk->context;
    CUstream on = stream ? stream : context->stream;
    if (!paint_one(chunk, chunk->address - chunk->before, chunk->before, on) ||
        !paint_one(chunk, cw_chunk_block_end(chunk), chunk->after, on))
        return false;
    if (stream)
        return !cw_driver.cuEventCreate(&chunk->event, CU_EVENT_DISABLE_TIMING) &&
               !cw_driver.cuEventRecord(chunk->event, chunk->stream = stream);
    if (cw_chunk_is_on_host(chunk))
        return true;
    uint32_t mark = cw_mailbox_mark(context, on);
    context->painted = mark;
    paint_pending = true;
    return mark;
}

void cw_zones_paint(struct cw_chunk *chunk, CUstream stream)
{
    struct cw_saved_context saved = cw_context_enter(NULL);
    chunk->excused = !paint(chunk, stream);
    cw_context_leave(saved);
    without_zones += chunk->excused;
}

static bool is_painted(const struct cw_context *context)
{
    uint32_t mark = context->painted;
    return !mark || !context->alive || cw_mailbox_passed(context, mark);
}

void cw_zones_await_paint(void)
{
    if (!paint_pending || !atomic_exchange(&paint_pending, false))
        return;
    uint64_t end = cw_now() + PAINT_NS;
    for (const struct cw_context *context = cw_contexts; context; context = context->next) {
        while (!is_painted(context) && cw_now() < end)
            sched_yield();
    }
}

void cw_zones_go_without(void)
{
    without_zones++;
}

static bool may_be_damaged(const struct cw_chunk *chunk)
{
    return chunk->context && chunk->before + chunk->after && !chunk->excused &&
           !cw_model_is_lost(&cw_process.model, chunk->context->device) &&
           (chunk->born_at != cw_launch_count || chunk->shared || cw_chunk_is_on_host(chunk));
}

/* Called and left with the lock held, which it lets go of. False if no readback buffer is free. */
static bool check_aside(struct cw_chunk *chunk, struct cw_damage **found)
{
    if (chunk->kind == CW_MEMORY_PINNED) {
        cw_check_on_host(chunk, found);
        return true;
    }
    struct cw_context *context = chunk->context;
    struct cw_check_job *job = cw_check_claim(context, chunk, true);
    if (!job)
        return false;
    CUevent painted = chunk->event;
    cw_unlock();
    struct cw_saved_context saved = cw_context_enter(context);
    bool early = painted && cw_driver.cuEventQuery(painted);
    if (!early)
        cw_check_send(job, context->stream);
    cw_context_leave(saved);
    cw_lock();
    if (early)
        job->failed = true;
    return true;
}

static bool has_finished_suspect(const struct cw_chunk *chunk)
{
    for (unsigned i = 0; i < chunk->suspects.count; i++) {
        if (cw_launch_is_finished(chunk->suspects.list[i].number))
            return true;
    }
    return false;
}

/* Returns how many checks it began. Each chunk that it looks at goes to the end of the line. */
static unsigned begin_round(struct cw_damage **found)
{
    unsigned begun = 0;
    cw_lock();
    for (int i = 0; i < CHUNKS_LOOKED_AT && begun < CHUNKS_PER_ROUND && cw_suspected_chunks; i++) {
        struct cw_chunk *chunk = cw_suspected_chunks;
        DL_DELETE2(cw_suspected_chunks, chunk, previous_suspected, next_suspected);
        DL_APPEND2(cw_suspected_chunks, chunk, previous_suspected, next_suspected);
        if (chunk->state != CW_CHUNK_FREEING && !chunk->checks_aside && may_be_damaged(chunk) &&
            has_finished_suspect(chunk))
            begun += check_aside(chunk, found);
    }
    cw_unlock();
    return begun;
}

static void collect_everywhere(uint64_t patience)
{
    for (struct cw_context *context = cw_contexts; context; context = context->next)
        cw_checks_collect(context, patience);
}

void cw_zones_check_some(void)
{
    uint64_t start = cw_now();
    if (!cw_process.options.check_each_launch && !cw_time_share_allows(&budget, start))
        return;
    struct cw_damage *found = NULL;
    collect_everywhere(0);
    if (!cw_any_capture() && begin_round(&found))
        collect_everywhere(AT_SYNCHRONISATION_NS);
    cw_damage_report(found);
    cw_time_share_charge(&budget, start, cw_now() - start);
}

void cw_zones_check_now(struct cw_chunk *chunk)
{
    struct cw_damage *found = NULL;
    struct cw_context *context = chunk->context;
    cw_checks_collect(context, 0);
    cw_lock();
    if (may_be_damaged(chunk) && !check_aside(chunk, &found))
        left_unchecked++;
    cw_unlock();
    cw_checks_collect(context, cw_chunk_is_pooled(chunk) ? AT_SYNCHRONISATION_NS : AT_FREE_NS);
    cw_damage_report(found);
}

/* Whether a check in the program's stream is sure to come after the paint. */
static bool follows_paint(const struct cw_chunk *chunk, CUstream stream)
{
    if (!chunk->event)
        return cw_chunk_is_on_host(chunk) || is_painted(chunk->context);
    return (stream == chunk->stream && stream != CU_STREAM_PER_THREAD) ||
           !cw_driver.cuStreamWaitEvent(stream, chunk->event, 0);
}

static void send_behind(struct cw_check_job *job, CUstream stream)
{
    struct cw_saved_context saved = cw_context_enter(NULL);
    bool ordered = follows_paint(job->chunk, stream);
    if (ordered)
        cw_check_send(job, stream);
    cw_context_leave(saved);
    cw_lock();
    if (!ordered)
        job->failed = true;
    cw_unlock();
}

void cw_zones_check_behind(struct cw_chunk *chunk, CUstream stream)
{
    cw_zones_await_paint();
    cw_checks_collect(chunk->context, 0);
    cw_lock();
    bool wanted = may_be_damaged(chunk);
    struct cw_check_job *job = wanted ? cw_check_claim(chunk->context, chunk, false) : NULL;
    for (unsigned i = 0; job && i < chunk->suspects.count; i++)
        job->clears[i] = chunk->suspects.list[i].number;
    cw_unlock();
    left_unchecked += wanted && !job;
    if (job)
        send_behind(job, stream);
}

void cw_zones_check_launch(uint64_t address, const struct cw_launch_ref *launch, CUstream stream)
{
    struct cw_context *context = cw_mailbox_of(cw_current_context());
    if (!context)
        return;
    cw_checks_collect(context, 0);
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(address);
    /* A copy between two places on the host would make the host wait. */
    bool wanted = chunk && chunk->state == CW_CHUNK_IN_USE && chunk->kind != CW_MEMORY_PINNED &&
                  chunk->unchecked && may_be_damaged(chunk);
    struct cw_check_job *job = wanted ? cw_check_claim(context, chunk, false) : NULL;
    if (job && chunk->unchecked == 1)
        job->sole = *launch;
    if (job)
        chunk->unchecked = 0;
    cw_unlock();
    if (job)
        send_behind(job, stream);
}

/* The lock is let go of between checks, so the chunks are found again by their addresses. */
static uint64_t *list_chunks(const struct cw_context *context, size_t *count)
{
    const struct cw_chunk *chunk;
    size_t capacity;
    DL_COUNT(cw_chunks, chunk, capacity);
    uint64_t *addresses = calloc(capacity + 1, sizeof *addresses);
    *count = 0;
    for (chunk = cw_chunks; addresses && chunk; chunk = chunk->next) {
        if (chunk->context == context && may_be_damaged(chunk) &&
            (chunk->state == CW_CHUNK_IN_USE || chunk->suspects.count))
            addresses[(*count)++] = chunk->address;
    }
    return addresses;
}

static bool check_listed(struct cw_context *context, uint64_t address, struct cw_damage **found)
{
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(address);
    bool done = !chunk || chunk->context != context || chunk->state == CW_CHUNK_FREEING ||
                !may_be_damaged(chunk) || check_aside(chunk, found);
    cw_unlock();
    return done;
}

void cw_zones_check_all(struct cw_context *context)
{
    struct cw_damage *found = NULL;
    size_t count, next = 0;
    cw_checks_collect(context, 0);
    cw_lock();
    uint64_t *addresses = list_chunks(context, &count);
    cw_unlock();
    for (size_t first = SIZE_MAX; next < count && next != first;) {
        first = next;
        while (next < count && check_listed(context, addresses[next], &found))
            next++;
        cw_checks_collect(context, AT_END_NS);
    }
    left_unchecked += count - next;
    free(addresses);
    cw_damage_report(found);
}

void cw_zones_finish(void)
{
    collect_everywhere(0);
    if (without_zones)
        cw_note(false, "%s had no red zones: memory was short, or of a kind that cannot have them",
                CW_COUNT(without_zones, "block"));
    if (left_unchecked)
        cw_note(false,
                "the red zones of %s were not checked when they ended: the device was too far "
                "behind the host",
                CW_COUNT(left_unchecked, "block"));
}
