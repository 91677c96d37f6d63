#include "checks/zones/checks.h"

#include <sched.h>
#include <stdlib.h>
#include <utlist.h>

#include "device/launches.h"

enum {
    SPIN_NS = 100000
};

struct cw_checks {
    struct cw_check_job *idle, *under_way; /* the oldest first */
    struct cw_check_job jobs[];
};

static struct cw_checks *checks_of(struct cw_context *context)
{
    if (context->checks)
        return context->checks;
    struct cw_checks *checks =
        calloc(1, sizeof *checks + context->readback_count * sizeof *checks->jobs);
    for (size_t i = 0; checks && i < context->readback_count; i++) {
        checks->jobs[i].readback = &context->mailbox->readbacks[i];
        DL_APPEND(checks->idle, &checks->jobs[i]);
    }
    return context->checks = checks;
}

static void list_finished(const struct cw_chunk *chunk, uint64_t *launches)
{
    for (unsigned i = 0; i < chunk->suspects.count; i++) {
        uint64_t launch = chunk->suspects.list[i].number;
        launches[i] = cw_launch_is_finished(launch) ? launch : 0;
    }
}

struct cw_check_job *cw_check_claim(struct cw_context *context, struct cw_chunk *chunk, bool aside)
{
    struct cw_checks *checks = checks_of(context);
    struct cw_check_job *job = checks ? checks->idle : NULL;
    if (!job)
        return NULL;
    DL_DELETE(checks->idle, job);
    *job = (struct cw_check_job){chunk, context, job->readback, cw_ticket(), .aside = aside};
    list_finished(chunk, job->clears);
    DL_APPEND(checks->under_way, job);
    chunk->checks++;
    chunk->checks_aside += aside;
    return job;
}

static bool fetch(void *to, uint64_t from, uint32_t bytes, CUstream stream)
{
    return !bytes || !cw_driver.cuMemcpyDtoHAsync_v2(to, from, bytes, stream);
}

void cw_check_send(struct cw_check_job *job, CUstream stream)
{
    const struct cw_chunk *chunk = job->chunk;
    struct cw_readback *readback = job->readback;
    if (fetch(readback->before, chunk->address - chunk->before, chunk->before, stream) &&
        fetch(readback->after, cw_chunk_block_end(chunk), chunk->after, stream) &&
        cw_mailbox_post(job->context, stream, &readback->ticket, job->ticket))
        return;
    cw_lock();
    job->failed = true;
    cw_unlock();
}

static void acquit(struct cw_chunk *chunk, const uint64_t *launches)
{
    for (int i = 0; i < CW_SUSPECTS_MAX; i++) {
        if (launches[i])
            cw_chunk_clear_suspect(chunk, launches[i]);
    }
}

void cw_check_on_host(struct cw_chunk *chunk, struct cw_damage **found)
{
    uint64_t finished[CW_SUSPECTS_MAX] = {0};
    list_finished(chunk, finished);
    if (!cw_damage_find(chunk, (const unsigned char *)chunk->address - chunk->before,
                        (const unsigned char *)cw_chunk_block_end(chunk), NULL, found))
        acquit(chunk, finished);
}

static void retire(struct cw_checks *checks, struct cw_check_job *job)
{
    struct cw_chunk *chunk = job->chunk;
    DL_DELETE(checks->under_way, job); /* NOLINT(clang-analyzer-core.NullDereference) */
    DL_PREPEND(checks->idle, job);
    chunk->checks--;
    chunk->checks_aside -= job->aside;
    if (!chunk->size)
        cw_chunk_dispose(chunk);
}

static void judge(struct cw_check_job *job, struct cw_damage **found)
{
    const struct cw_launch_ref *sole = job->sole.number ? &job->sole : NULL;
    if (cw_damage_find(job->chunk, job->readback->before, job->readback->after, sole, found))
        return;
    acquit(job->chunk, job->clears);
    if (sole)
        cw_chunk_clear_suspect(job->chunk, sole->number);
}

/* Returns whether checks on cuwarden's own stream are still out. */
static bool take_arrivals(struct cw_checks *checks, struct cw_damage **found)
{
    struct cw_check_job *job, *next;
    bool more = false;
    DL_FOREACH_SAFE (checks->under_way, job, next) {
        bool arrived = job->readback->ticket == job->ticket;
        if (arrived)
            judge(job, found);
        if (arrived || job->failed)
            retire(checks, job);
        else
            more |= job->aside;
    }
    return more;
}

void cw_checks_collect(struct cw_context *context, uint64_t patience)
{
    struct cw_damage *found = NULL;
    uint64_t start = patience ? cw_now() : 0;
    for (uint64_t waited = 0;; waited = cw_now() - start) {
        cw_lock();
        bool more = context->checks && take_arrivals(context->checks, &found) &&
                    !cw_model_is_lost(&cw_process.model, context->device);
        cw_unlock();
        if (!more || waited >= patience)
            break;
        if (waited > SPIN_NS)
            sched_yield();
    }
    cw_damage_report(found);
}

void cw_checks_abandon(struct cw_context *context)
{
    cw_checks_collect(context, 0);
    cw_lock();
    while (context->checks && context->checks->under_way)
        retire(context->checks, context->checks->under_way);
    cw_unlock();
}
