#include "checks/zones/contexts.h"

#include <stdlib.h>
#include <unistd.h>

#include "checks/host/sources.h"
#include "checks/zones/checks.h"
#include "checks/zones/guard.h"
#include "checks/zones/quarantine.h"
#include "checks/zones/zones.h"
#include "device/kernels.h"
#include "device/launches.h"

enum {
    DEVICES_MAX = 256
};

static _Atomic uint64_t primary_contexts[DEVICES_MAX];

static void last_check(struct cw_station *station)
{
    struct cw_visit visit = cw_visit(station);
    CUresult status = cw_driver.cuStreamQuery(station->stream);
    cw_leave(visit);
    if (!status || status == CUDA_ERROR_NOT_READY)
        cw_zones_check_all(station);
    else
        cw_explain_unnoticed_fault(status);
}

static void at_exit(void)
{
    if (!cw_process.watching || cw_process.pid != getpid() || cw_thread.inside)
        return;
    for (struct cw_station *station = cw_stations; station; station = station->next) {
        if (station->context)
            last_check(station);
    }
}

void cw_check_at_exit(void)
{
    static atomic_bool arranged;
    if (!arranged && !atomic_exchange(&arranged, true))
        atexit(at_exit);
}

/* Pool blocks outlive the context, and so would those that are held back. */
static void before_ending(uint64_t context)
{
    struct cw_station *station = cw_station_of(context);
    if (!station || !cw_process.watching)
        return;
    last_check(station);
    cw_sources_forget(0, UINT64_MAX);
    cw_quarantine_empty(CW_HELD_IN_POOLS);
}

static struct cw_chunk *take_chunks_of(const struct cw_station *station, uint64_t context)
{
    struct cw_chunk *ended = NULL, *next;
    cw_lock();
    for (struct cw_chunk *chunk = cw_chunks; chunk; chunk = next) {
        next = chunk->next;
        if ((!station || chunk->station != station) && chunk->block.context != context)
            continue;
        chunk->event = NULL;
        chunk->station = NULL;
        cw_chunk_excuse(chunk);
        if (chunk->block.life == CW_FREEING || (cw_chunk_is_pooled(chunk) && !chunk->previous_held))
            continue;
        cw_quarantine_forget(chunk);
        cw_chunk_remove(chunk);
        chunk->next_held = ended;
        ended = chunk;
    }
    cw_unlock();
    return ended;
}

static void after_ending(uint64_t context)
{
    struct cw_station *station;
    if (!context)
        return;
    do {
        if ((station = cw_station_of(context)))
            cw_checks_abandon(station);
        for (struct cw_chunk *chunk = take_chunks_of(station, context), *next; chunk;
             chunk = next) {
            next = chunk->next_held;
            if (chunk->guarded)
                cw_guard_release(chunk);
            cw_chunk_end(chunk);
        }
        if (station)
            station->context = 0;
    } while (station);
    cw_kernels_forget();
    cw_launches_context_ended();
}

static CUresult retain(CUcontext *out, CUdevice device)
{
    CUresult status = CW_REAL(retain)(out, device);
    if (!status && (unsigned)device < DEVICES_MAX)
        primary_contexts[device] = (uint64_t)*out;
    return status;
}

static CUresult reset_or_release(CUdevice device)
{
    uint64_t context = (unsigned)device < DEVICES_MAX ? primary_contexts[device] : 0;
    unsigned flags;
    int active = 1;
    before_ending(context);
    CUresult status = CW_REAL(reset_or_release)(device);
    if (!status && !cw_driver.cuDevicePrimaryCtxGetState(device, &flags, &active) && !active)
        after_ending(context);
    return status;
}

static CUresult destroy(CUcontext context)
{
    before_ending((uint64_t)context);
    CUresult status = CW_REAL(destroy)(context);
    if (!status)
        after_ending((uint64_t)context);
    return status;
}

static CUresult enable_peer(CUcontext peer, unsigned flags)
{
    CUresult status = CW_REAL(enable_peer)(peer, flags);
    if (status || !cw_process.options.guard_pages || cw_driver.cuCtxPushCurrent_v2(peer))
        return status;
    int owner = cw_current_device();
    cw_driver.cuCtxPopCurrent_v2(&peer);
    cw_guard_allow_peer(cw_current_device(), owner);
    return status;
}

/* The three forms take up to six words, and more than a form has do no harm. */
static CUresult begin_capture(CUstream stream, void *b, void *c, void *d, void *e, void *f)
{
    cw_station_let_waits_start();
    return CW_REAL(begin_capture)(stream, b, c, d, e, f);
}

void cw_stand_beneath_contexts(void)
{
    CW_STAND_BENEATH(cuDevicePrimaryCtxRetain, retain);
    CW_STAND_BENEATH(cuDevicePrimaryCtxReset, reset_or_release);
    CW_STAND_BENEATH(cuDevicePrimaryCtxReset_v2, reset_or_release);
    CW_STAND_BENEATH(cuDevicePrimaryCtxRelease, reset_or_release);
    CW_STAND_BENEATH(cuDevicePrimaryCtxRelease_v2, reset_or_release);
    CW_STAND_BENEATH(cuCtxDestroy, destroy);
    CW_STAND_BENEATH(cuCtxDestroy_v2, destroy);
    CW_STAND_BENEATH(cuCtxEnablePeerAccess, enable_peer);
    CW_STAND_BENEATH(cuStreamBeginCapture, begin_capture);
    CW_STAND_BENEATH(cuStreamBeginCapture_v2, begin_capture);
    CW_STAND_BENEATH(cuStreamBeginCaptureToGraph, begin_capture);
}
