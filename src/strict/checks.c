#include "strict/checks.h"

#include <sched.h>
#include <stdlib.h>
#include <utlist.h>

#include "strict/launches.h"

enum {
    SPIN_NS = 100000
};

struct cw_checks {
    struct cw_check_job *idle, *under_way; /* the oldest first */
    struct cw_check_job jobs[];
};

static struct cw_checks *checks_of(struct cw_station *station)
{
    if (station->checks)
        return station->checks;
    struct cw_checks *checks =
        calloc(1, sizeof *checks + station->tray_count * sizeof *checks->jobs);
    for (size_t i = 0; checks && i < station->tray_count; i++) {
        checks->jobs[i].tray = &station->mailbox->trays[i];
        DL_APPEND(checks->idle, &checks->jobs[i]);
    }
    return station->checks = checks;
}

static void list_finished(const struct cw_plot *plot, uint64_t *launches)
{
    for (unsigned i = 0; i < plot->suspects.count; i++) {
        uint64_t launch = plot->suspects.list[i].launch;
        launches[i] = cw_launch_is_finished(launch) ? launch : 0;
    }
}

struct cw_check_job *cw_check_claim(struct cw_station *station, struct cw_plot *plot, bool aside)
{
    struct cw_checks *checks = checks_of(station);
    struct cw_check_job *job = checks ? checks->idle : NULL;
    if (!job)
        return NULL;
    DL_DELETE(checks->idle, job);
    *job = (struct cw_check_job){plot, station, job->tray, cw_ticket(), .aside = aside};
    list_finished(plot, job->clears);
    DL_APPEND(checks->under_way, job);
    plot->checks++;
    plot->checks_aside += aside;
    return job;
}

static bool fetch(void *to, uint64_t from, uint32_t bytes, CUstream stream)
{
    return !bytes || !cw_driver.cuMemcpyDtoHAsync_v2(to, from, bytes, stream);
}

void cw_check_send(struct cw_check_job *job, CUstream stream)
{
    const struct cw_plot *plot = job->plot;
    struct cw_tray *tray = job->tray;
    if (fetch(tray->before, plot->block.address - plot->before, plot->before, stream) &&
        fetch(tray->after, cw_block_end(&plot->block), plot->after, stream) &&
        cw_station_post(job->station, stream, &tray->ticket, job->ticket))
        return;
    cw_lock();
    job->failed = true;
    cw_unlock();
}

static void acquit(struct cw_plot *plot, const uint64_t *launches)
{
    for (int i = 0; i < CW_HANDED_MAX; i++) {
        if (launches[i])
            cw_plot_clear_suspect(plot, launches[i]);
    }
}

void cw_check_on_host(struct cw_plot *plot, struct cw_damage **found)
{
    uint64_t finished[CW_HANDED_MAX] = {0};
    list_finished(plot, finished);
    if (!cw_damage_find(plot, (const unsigned char *)plot->block.address - plot->before,
                        (const unsigned char *)cw_block_end(&plot->block), NULL, found))
        acquit(plot, finished);
}

static void retire(struct cw_checks *checks, struct cw_check_job *job)
{
    struct cw_plot *plot = job->plot;
    DL_DELETE(checks->under_way, job); /* NOLINT(clang-analyzer-core.NullDereference) */
    DL_PREPEND(checks->idle, job);
    plot->checks--;
    plot->checks_aside -= job->aside;
    if (!plot->size)
        cw_plot_dispose(plot);
}

static void judge(struct cw_check_job *job, struct cw_damage **found)
{
    const struct cw_handed *sole = job->sole.launch ? &job->sole : NULL;
    if (cw_damage_find(job->plot, job->tray->before, job->tray->after, sole, found))
        return;
    acquit(job->plot, job->clears);
    if (sole)
        cw_plot_clear_suspect(job->plot, sole->launch);
}

/* Returns whether checks on the station's own stream are still out. */
static bool take_arrivals(struct cw_checks *checks, struct cw_damage **found)
{
    struct cw_check_job *job, *next;
    bool more = false;
    DL_FOREACH_SAFE (checks->under_way, job, next) {
        bool arrived = job->tray->ticket == job->ticket;
        if (arrived)
            judge(job, found);
        if (arrived || job->failed)
            retire(checks, job);
        else
            more |= job->aside;
    }
    return more;
}

void cw_checks_collect(struct cw_station *station, uint64_t patience)
{
    struct cw_damage *found = NULL;
    uint64_t start = patience ? cw_now() : 0;
    for (uint64_t waited = 0;; waited = cw_now() - start) {
        cw_lock();
        bool more = station->checks && take_arrivals(station->checks, &found) &&
                    !cw_process.model.context_lost;
        cw_unlock();
        if (!more || waited >= patience)
            break;
        if (waited > SPIN_NS)
            sched_yield();
    }
    cw_damage_report(found);
}

void cw_checks_abandon(struct cw_station *station)
{
    cw_checks_collect(station, 0);
    cw_lock();
    while (station->checks && station->checks->under_way)
        retire(station->checks, station->checks->under_way);
    cw_unlock();
}
