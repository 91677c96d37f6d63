#include "checks/zones/zones.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "checks/zones/budget.h"
#include "checks/zones/checks.h"
#include "device/launches.h"
#include "model/words.h"
#include "process/findings.h"

/* The host waits only for cuwarden's own stream, and even so never for long: the hardware may have
 * queued that behind a kernel which is waiting for the host. */
enum {
    DRYING_NS = 5000000,
    AT_SYNCHRONISATION_NS = 300000,
    AT_FREE_NS = 1000000000,
    AT_END_NS = 2000000000
};

enum {
    CHUNKS_PER_ROUND = 8,
    CHUNKS_LOOKED_AT = 32
};

static atomic_bool wet;
static _Atomic uint64_t without_zones, left_unchecked;
static struct cw_budget budget;

static bool paint_one(const struct cw_chunk *chunk, uint64_t address, uint32_t bytes,
                      CUstream stream)
{
    if (cw_chunk_is_on_host(chunk)) {
        memset((void *)address, CW_ZONE_BYTE, bytes);
        return true;
    }
    /* A copy, unlike a fill, needs no room on the multiprocessors. */
    return !bytes || !cw_driver.cuMemcpyHtoDAsync_v2(address, chunk->station->mailbox->pattern,
                                                     bytes, stream);
}

static bool paint(struct cw_chunk *chunk, CUstream stream)
{
    struct cw_station *station = chunk->station;
    CUstream on = stream ? stream : station->stream;
    if (!paint_one(chunk, chunk->block.address - chunk->before, chunk->before, on) ||
        !paint_one(chunk, cw_block_end(&chunk->block), chunk->after, on))
        return false;
    if (stream)
        return !cw_driver.cuEventCreate(&chunk->event, CU_EVENT_DISABLE_TIMING) &&
               !cw_driver.cuEventRecord(chunk->event, chunk->stream = stream);
    if (cw_chunk_is_on_host(chunk))
        return true;
    uint32_t mark = cw_station_mark(station, on);
    station->painted = mark;
    wet = true;
    return mark;
}

void cw_zones_paint(struct cw_chunk *chunk, CUstream stream)
{
    struct cw_visit visit = cw_visit(NULL);
    chunk->excused = !paint(chunk, stream);
    cw_leave(visit);
    without_zones += chunk->excused;
}

static bool is_dry(const struct cw_station *station)
{
    uint32_t mark = station->painted;
    return !mark || !station->context || cw_station_passed(station, mark);
}

void cw_zones_let_dry(void)
{
    if (!wet || !atomic_exchange(&wet, false))
        return;
    uint64_t end = cw_now() + DRYING_NS;
    for (const struct cw_station *station = cw_stations; station; station = station->next) {
        while (!is_dry(station) && cw_now() < end)
            sched_yield();
    }
}

void cw_zones_go_without(void)
{
    without_zones++;
}

static bool may_be_damaged(const struct cw_chunk *chunk)
{
    return chunk->station && chunk->before + chunk->after && !chunk->excused &&
           !cw_process.model.context_lost &&
           (chunk->born_at != cw_launch_count || chunk->shared || cw_chunk_is_on_host(chunk));
}

/* Called and left with the lock held, which it lets go of. False if no tray is free. */
static bool check_aside(struct cw_chunk *chunk, struct cw_damage **found)
{
    if (chunk->block.kind == CW_MEMORY_PINNED) {
        cw_check_on_host(chunk, found);
        return true;
    }
    struct cw_station *station = chunk->station;
    struct cw_check_job *job = cw_check_claim(station, chunk, true);
    if (!job)
        return false;
    CUevent painted = chunk->event;
    cw_unlock();
    struct cw_visit visit = cw_visit(station);
    bool early = painted && cw_driver.cuEventQuery(painted);
    if (!early)
        cw_check_send(job, station->stream);
    cw_leave(visit);
    cw_lock();
    if (early)
        job->failed = true;
    return true;
}

static bool has_finished_suspect(const struct cw_chunk *chunk)
{
    for (unsigned i = 0; i < chunk->suspects.count; i++) {
        if (cw_launch_is_finished(chunk->suspects.list[i].launch))
            return true;
    }
    return false;
}

/* Returns how many checks it began. Each chunk that it looks at goes to the end of the line. */
static unsigned begin_round(struct cw_damage **found)
{
    unsigned begun = 0;
    cw_lock();
    for (int i = 0; i < CHUNKS_LOOKED_AT && begun < CHUNKS_PER_ROUND && cw_handed_chunks; i++) {
        struct cw_chunk *chunk = cw_handed_chunks;
        DL_DELETE2(cw_handed_chunks, chunk, previous_handed, next_handed);
        DL_APPEND2(cw_handed_chunks, chunk, previous_handed, next_handed);
        if (chunk->block.life != CW_FREEING && !chunk->checks_aside && may_be_damaged(chunk) &&
            has_finished_suspect(chunk))
            begun += check_aside(chunk, found);
    }
    cw_unlock();
    return begun;
}

static void collect_everywhere(uint64_t patience)
{
    for (struct cw_station *station = cw_stations; station; station = station->next)
        cw_checks_collect(station, patience);
}

void cw_zones_check_some(void)
{
    uint64_t start = cw_now();
    if (!cw_process.options.check_each_launch && !cw_budget_allows(&budget, start))
        return;
    struct cw_damage *found = NULL;
    collect_everywhere(0);
    if (!cw_any_capture() && begin_round(&found))
        collect_everywhere(AT_SYNCHRONISATION_NS);
    cw_damage_report(found);
    cw_budget_charge(&budget, start, cw_now() - start);
}

void cw_zones_check_now(struct cw_chunk *chunk)
{
    struct cw_damage *found = NULL;
    struct cw_station *station = chunk->station;
    cw_checks_collect(station, 0);
    cw_lock();
    if (may_be_damaged(chunk) && !check_aside(chunk, &found))
        left_unchecked++;
    cw_unlock();
    cw_checks_collect(station, cw_chunk_is_pooled(chunk) ? AT_SYNCHRONISATION_NS : AT_FREE_NS);
    cw_damage_report(found);
}

/* Whether a check in the program's stream is sure to come after the paint. */
static bool follows_paint(const struct cw_chunk *chunk, CUstream stream)
{
    if (!chunk->event)
        return cw_chunk_is_on_host(chunk) || is_dry(chunk->station);
    return (stream == chunk->stream && stream != CU_STREAM_PER_THREAD) ||
           !cw_driver.cuStreamWaitEvent(stream, chunk->event, 0);
}

static void send_behind(struct cw_check_job *job, CUstream stream)
{
    struct cw_visit visit = cw_visit(NULL);
    bool ordered = follows_paint(job->chunk, stream);
    if (ordered)
        cw_check_send(job, stream);
    cw_leave(visit);
    cw_lock();
    if (!ordered)
        job->failed = true;
    cw_unlock();
}

void cw_zones_check_behind(struct cw_chunk *chunk, CUstream stream)
{
    cw_zones_let_dry();
    cw_checks_collect(chunk->station, 0);
    cw_lock();
    bool wanted = may_be_damaged(chunk);
    struct cw_check_job *job = wanted ? cw_check_claim(chunk->station, chunk, false) : NULL;
    for (unsigned i = 0; job && i < chunk->suspects.count; i++)
        job->clears[i] = chunk->suspects.list[i].launch;
    cw_unlock();
    left_unchecked += wanted && !job;
    if (job)
        send_behind(job, stream);
}

void cw_zones_check_launch(uint64_t address, const struct cw_handed *handed, CUstream stream)
{
    struct cw_station *station = cw_station_of(cw_current_context());
    if (!station)
        return;
    cw_checks_collect(station, 0);
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(address);
    /* A copy between two places on the host would make the host wait. */
    bool wanted = chunk && chunk->block.life == CW_LIVE && chunk->block.kind != CW_MEMORY_PINNED &&
                  chunk->unchecked && may_be_damaged(chunk);
    struct cw_check_job *job = wanted ? cw_check_claim(station, chunk, false) : NULL;
    if (job && chunk->unchecked == 1)
        job->sole = *handed;
    if (job)
        chunk->unchecked = 0;
    cw_unlock();
    if (job)
        send_behind(job, stream);
}

/* The lock is let go of between checks, so the chunks are found again by their addresses. */
static uint64_t *list_chunks(const struct cw_station *station, size_t *count)
{
    const struct cw_chunk *chunk;
    size_t capacity;
    DL_COUNT(cw_chunks, chunk, capacity);
    uint64_t *addresses = calloc(capacity + 1, sizeof *addresses);
    *count = 0;
    for (chunk = cw_chunks; addresses && chunk; chunk = chunk->next) {
        if (chunk->station == station && may_be_damaged(chunk) &&
            (chunk->block.life == CW_LIVE || chunk->suspects.count))
            addresses[(*count)++] = chunk->block.address;
    }
    return addresses;
}

static bool check_listed(struct cw_station *station, uint64_t address, struct cw_damage **found)
{
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(address);
    bool done = !chunk || chunk->station != station || chunk->block.life == CW_FREEING ||
                !may_be_damaged(chunk) || check_aside(chunk, found);
    cw_unlock();
    return done;
}

void cw_zones_check_all(struct cw_station *station)
{
    struct cw_damage *found = NULL;
    size_t count, next = 0;
    cw_checks_collect(station, 0);
    cw_lock();
    uint64_t *addresses = list_chunks(station, &count);
    cw_unlock();
    for (size_t first = SIZE_MAX; next < count && next != first;) {
        first = next;
        while (next < count && check_listed(station, addresses[next], &found))
            next++;
        cw_checks_collect(station, AT_END_NS);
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
