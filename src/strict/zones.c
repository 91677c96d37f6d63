#include "strict/zones.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "model/words.h"
#include "process/findings.h"
#include "strict/budget.h"
#include "strict/checks.h"
#include "strict/launches.h"

/* The host waits only for cuwarden's own stream, and even so never for long: the hardware may have
 * queued that behind a kernel which is waiting for the host. */
enum {
    DRYING_NS = 5000000,
    AT_SYNCHRONISATION_NS = 300000,
    AT_FREE_NS = 1000000000,
    AT_END_NS = 2000000000
};

enum {
    PLOTS_PER_ROUND = 8,
    PLOTS_LOOKED_AT = 32
};

static atomic_bool wet;
static _Atomic uint64_t without_zones, left_unchecked;
static struct cw_budget budget;

static bool paint_one(const struct cw_plot *plot, uint64_t address, uint32_t bytes, CUstream stream)
{
    if (cw_plot_is_on_host(plot)) {
        memset((void *)address, CW_ZONE_BYTE, bytes);
        return true;
    }
    /* A copy, unlike a fill, needs no room on the multiprocessors. */
    return !bytes ||
           !cw_driver.cuMemcpyHtoDAsync_v2(address, plot->station->mailbox->pattern, bytes, stream);
}

static bool paint(struct cw_plot *plot, CUstream stream)
{
    struct cw_station *station = plot->station;
    CUstream on = stream ? stream : station->stream;
    if (!paint_one(plot, plot->block.address - plot->before, plot->before, on) ||
        !paint_one(plot, cw_block_end(&plot->block), plot->after, on))
        return false;
    if (stream)
        return !cw_driver.cuEventCreate(&plot->event, CU_EVENT_DISABLE_TIMING) &&
               !cw_driver.cuEventRecord(plot->event, plot->stream = stream);
    if (cw_plot_is_on_host(plot))
        return true;
    uint32_t mark = cw_station_mark(station, on);
    station->painted = mark;
    wet = true;
    return mark;
}

void cw_zones_paint(struct cw_plot *plot, CUstream stream)
{
    struct cw_visit visit = cw_visit(NULL);
    plot->excused = !paint(plot, stream);
    cw_leave(visit);
    without_zones += plot->excused;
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

static bool may_be_damaged(const struct cw_plot *plot)
{
    return plot->station && plot->before + plot->after && !plot->excused &&
           !cw_process.model.context_lost &&
           (plot->born_at != cw_launch_count || plot->shared || cw_plot_is_on_host(plot));
}

/* Called and left with the lock held, which it lets go of. False if no tray is free. */
static bool check_aside(struct cw_plot *plot, struct cw_damage **found)
{
    if (plot->block.kind == CW_MEMORY_PINNED) {
        cw_check_on_host(plot, found);
        return true;
    }
    struct cw_station *station = plot->station;
    struct cw_check_job *job = cw_check_claim(station, plot, true);
    if (!job)
        return false;
    CUevent painted = plot->event;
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

static bool has_finished_suspect(const struct cw_plot *plot)
{
    for (unsigned i = 0; i < plot->suspects.count; i++) {
        if (cw_launch_is_finished(plot->suspects.list[i].launch))
            return true;
    }
    return false;
}

/* Returns how many checks it began. Each plot that it looks at goes to the end of the line. */
static unsigned begin_round(struct cw_damage **found)
{
    unsigned begun = 0;
    cw_lock();
    for (int i = 0; i < PLOTS_LOOKED_AT && begun < PLOTS_PER_ROUND && cw_handed_plots; i++) {
        struct cw_plot *plot = cw_handed_plots;
        DL_DELETE2(cw_handed_plots, plot, previous_handed, next_handed);
        DL_APPEND2(cw_handed_plots, plot, previous_handed, next_handed);
        if (plot->block.life != CW_FREEING && !plot->checks_aside && may_be_damaged(plot) &&
            has_finished_suspect(plot))
            begun += check_aside(plot, found);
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

void cw_zones_check_now(struct cw_plot *plot)
{
    struct cw_damage *found = NULL;
    struct cw_station *station = plot->station;
    cw_checks_collect(station, 0);
    cw_lock();
    if (may_be_damaged(plot) && !check_aside(plot, &found))
        left_unchecked++;
    cw_unlock();
    cw_checks_collect(station, cw_plot_is_pooled(plot) ? AT_SYNCHRONISATION_NS : AT_FREE_NS);
    cw_damage_report(found);
}

/* Whether a check in the program's stream is sure to come after the paint. */
static bool follows_paint(const struct cw_plot *plot, CUstream stream)
{
    if (!plot->event)
        return cw_plot_is_on_host(plot) || is_dry(plot->station);
    return (stream == plot->stream && stream != CU_STREAM_PER_THREAD) ||
           !cw_driver.cuStreamWaitEvent(stream, plot->event, 0);
}

static void send_behind(struct cw_check_job *job, CUstream stream)
{
    struct cw_visit visit = cw_visit(NULL);
    bool ordered = follows_paint(job->plot, stream);
    if (ordered)
        cw_check_send(job, stream);
    cw_leave(visit);
    cw_lock();
    if (!ordered)
        job->failed = true;
    cw_unlock();
}

void cw_zones_check_behind(struct cw_plot *plot, CUstream stream)
{
    cw_zones_let_dry();
    cw_checks_collect(plot->station, 0);
    cw_lock();
    bool wanted = may_be_damaged(plot);
    struct cw_check_job *job = wanted ? cw_check_claim(plot->station, plot, false) : NULL;
    for (unsigned i = 0; job && i < plot->suspects.count; i++)
        job->clears[i] = plot->suspects.list[i].launch;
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
    struct cw_plot *plot = cw_plot_holding(address);
    /* A copy between two places on the host would make the host wait. */
    bool wanted = plot && plot->block.life == CW_LIVE && plot->block.kind != CW_MEMORY_PINNED &&
                  plot->unchecked && may_be_damaged(plot);
    struct cw_check_job *job = wanted ? cw_check_claim(station, plot, false) : NULL;
    if (job && plot->unchecked == 1)
        job->sole = *handed;
    if (job)
        plot->unchecked = 0;
    cw_unlock();
    if (job)
        send_behind(job, stream);
}

/* The lock is let go of between checks, so the plots are found again by their addresses. */
static uint64_t *list_plots(const struct cw_station *station, size_t *count)
{
    const struct cw_plot *plot;
    size_t capacity;
    DL_COUNT(cw_plots, plot, capacity);
    uint64_t *addresses = calloc(capacity + 1, sizeof *addresses);
    *count = 0;
    for (plot = cw_plots; addresses && plot; plot = plot->next) {
        if (plot->station == station && may_be_damaged(plot) &&
            (plot->block.life == CW_LIVE || plot->suspects.count))
            addresses[(*count)++] = plot->block.address;
    }
    return addresses;
}

static bool check_listed(struct cw_station *station, uint64_t address, struct cw_damage **found)
{
    cw_lock();
    struct cw_plot *plot = cw_plot_holding(address);
    bool done = !plot || plot->station != station || plot->block.life == CW_FREEING ||
                !may_be_damaged(plot) || check_aside(plot, found);
    cw_unlock();
    return done;
}

void cw_zones_check_all(struct cw_station *station)
{
    struct cw_damage *found = NULL;
    size_t count, next = 0;
    cw_checks_collect(station, 0);
    cw_lock();
    uint64_t *addresses = list_plots(station, &count);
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
