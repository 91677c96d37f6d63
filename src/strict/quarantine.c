#include "strict/quarantine.h"

#include <utlist.h>

#include "strict/checks.h"
#include "strict/exports.h"
#include "strict/guard.h"
#include "strict/pools.h"

enum {
    HELD_MAX = CW_FREED_KEPT / 2, /* so that the model still remembers them */
    PRESSURE_EVERY_NS = 100000000,
    LAST_CHECKS_NS = 100000000
};

static struct cw_plot *held; /* the oldest first */
static uint64_t held_bytes, held_count;

void cw_quarantine_forget(struct cw_plot *plot)
{
    if (!plot->previous_held)
        return;
    DL_DELETE2(held, plot, previous_held, next_held);
    plot->previous_held = NULL;
    held_bytes -= plot->size;
    held_count--;
}

uint64_t cw_quarantine_bytes_on(int device)
{
    uint64_t bytes = 0;
    for (const struct cw_plot *plot = held; plot; plot = plot->next_held) {
        if (plot->block.kind == CW_MEMORY_DEVICE && plot->station->device == device)
            bytes += plot->guarded ? plot->mapped.end - plot->mapped.first : plot->size;
    }
    return bytes;
}

void cw_plot_end(struct cw_plot *plot)
{
    if (plot->event)
        cw_driver.cuEventDestroy_v2(plot->event);
    if (plot->shared)
        cw_exports_withdraw(plot->block.address);
    cw_lock();
    cw_pool_dismiss(plot);
    cw_plot_dispose(plot);
    cw_unlock();
}

static void give_back_to_pool(const struct cw_plot *plot)
{
    const struct cw_station *station = plot->station;
    if (!station || !plot->event || !cw_driver.cuEventQuery(plot->event))
        cw_driver.cuMemFree_v2(plot->base);
    else if (!cw_driver.cuStreamWaitEvent(station->releases, plot->event, 0))
        cw_driver.cuMemFreeAsync(plot->base, station->releases);
}

void cw_give_back(struct cw_plot *plot)
{
    struct cw_visit visit = cw_visit(plot->station);
    if (plot->guarded)
        cw_guard_release(plot);
    else if (cw_plot_is_pooled(plot))
        give_back_to_pool(plot);
    else if (plot->block.kind == CW_MEMORY_PINNED)
        cw_driver.cuMemFreeHost((void *)plot->base);
    else
        cw_driver.cuMemFree_v2(plot->base);
    cw_leave(visit);
    cw_plot_end(plot);
}

static bool leaves_at_once(const struct cw_plot *plot)
{
    return cw_plot_is_pooled(plot) || (plot->guarded && !plot->mapped.first);
}

static void take_out(struct cw_plot *plot, struct cw_plot **leaving)
{
    bool is_ours = !plot->gone;
    cw_quarantine_forget(plot);
    cw_plot_remove(plot);
    if (is_ours)
        LL_PREPEND2(*leaving, plot, next_held);
    else
        cw_plot_dispose(plot);
}

static void give_back_all(struct cw_plot *leaving, const struct cw_station *waited)
{
    while (leaving) {
        struct cw_plot *plot = leaving;
        leaving = plot->next_held;
        /* It was freed in stream order, and unmapping waits for nothing. */
        if (plot->mapped.first && plot->station != waited)
            cw_station_wait_for_context(plot->station);
        cw_give_back(plot);
    }
}

/* Other processes, and the driver itself, need memory too and cannot ask for it. */
static uint64_t allowance(const struct cw_station *station)
{
    static _Atomic uint64_t next_look;
    static atomic_bool scarce;
    uint64_t now = cw_now(), free_bytes, total, wanted = cw_process.options.quarantine;
    if (now >= next_look) {
        next_look = now + PRESSURE_EVERY_NS;
        struct cw_visit visit = cw_visit(station);
        scarce =
            cw_device_memory(&free_bytes, &total) && free_bytes < wanted && free_bytes < total / 16;
        cw_leave(visit);
    }
    return scarce ? 0 : wanted;
}

bool cw_quarantine_hold(struct cw_plot *plot, const struct cw_station *waited, bool insist)
{
    uint64_t limit = allowance(plot->station);
    uint64_t room = plot->size <= limit ? limit - plot->size : limit;
    struct cw_plot *leaving = NULL, *next;
    cw_lock();
    for (struct cw_plot *old = held; old && (held_bytes > room || held_count >= HELD_MAX);
         old = next) {
        next = old->next_held;
        if (!old->checks_aside && (leaves_at_once(old) || old->station == waited))
            take_out(old, &leaving);
    }
    bool holds =
        insist || plot->checks_aside || (held_bytes + plot->size <= limit && held_count < HELD_MAX);
    if (holds) {
        const struct cw_op *op = &cw_thread.outer->op;
        plot->block.life = CW_FREED;
        plot->block.free_call = op->call;
        plot->block.free_stack = op->stack;
        DL_APPEND2(held, plot, previous_held, next_held);
        held_bytes += plot->size;
        held_count++;
        cw_thread.outer->op.block_flags |= CW_BLOCK_HELD_BACK;
    }
    cw_unlock();
    give_back_all(leaving, waited);
    return holds;
}

bool cw_quarantine_empty(enum cw_held which)
{
    struct cw_plot *leaving = NULL, *next;
    for (struct cw_station *station = cw_stations; station; station = station->next)
        cw_checks_collect(station, LAST_CHECKS_NS);
    bool may_wait = which == CW_ALL_HELD && !cw_any_capture();
    cw_lock();
    for (struct cw_plot *plot = held; plot; plot = next) {
        next = plot->next_held;
        if (!plot->checks_aside && (may_wait || cw_plot_is_pooled(plot)))
            take_out(plot, &leaving);
    }
    cw_unlock();
    give_back_all(leaving, NULL);
    return leaving != NULL;
}
