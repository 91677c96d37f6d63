/* Frees check the red zones, and go into the quarantine. */
#include "strict/guard.h"
#include "strict/pools.h"
#include "strict/quarantine.h"
#include "strict/zones.h"

/* How a free may treat the plot at an address. */
enum claim {
    NO_PLOT,
    REFUSED, /* freed before, or not the start of its block */
    STILL_OPEN,
    CLAIMED
};

static enum claim claim(uint64_t address, struct cw_plot **claimed)
{
    enum claim result = CLAIMED;
    cw_lock();
    struct cw_plot *plot = *claimed = cw_plot_holding(address);
    if (!plot)
        result = NO_PLOT;
    else if (plot->block.life != CW_LIVE || plot->block.address != address)
        result = REFUSED;
    else if (plot->imports > 1)
        result = STILL_OPEN;
    else
        plot->block.life = CW_FREEING;
    cw_unlock();
    return result;
}

static CUresult call_real(uint64_t address, CUstream stream)
{
    if (cw_above->call == CW_CALL_cuMemFreeAsync)
        return CW_REAL(cuMemFreeAsync)(address, stream);
    return CW_REAL(cuMemFree_v2)(address);
}

static CUresult unclaim(struct cw_plot *plot, CUresult status)
{
    cw_lock();
    plot->block.life = CW_LIVE;
    cw_unlock();
    return status;
}

static void remove_plot(struct cw_plot *plot)
{
    cw_lock();
    cw_plot_remove(plot);
    cw_unlock();
}

/* The program's own call does it, and gives whatever answer it would have. */
static CUresult pass_on(struct cw_plot *plot, CUstream stream)
{
    remove_plot(plot);
    CUresult status = call_real(plot->base, stream);
    if (status) {
        cw_plot_enter(plot);
        return unclaim(plot, status);
    }
    cw_plot_end(plot);
    return status;
}

static bool can_hold(const struct cw_plot *plot)
{
    return cw_process.watching && plot->station && !plot->imports && cw_thread.outer;
}

/* With nothing to free, the call still tells whether it is allowed here and now. */
static CUresult free_guarded_without_waiting(struct cw_plot *plot)
{
    CUresult status = cw_any_capture() ? call_real(0, NULL) : cw_driver.cuCtxSynchronize();
    if (status || !can_hold(plot))
        return unclaim(plot, status);
    cw_quarantine_hold(plot, NULL, true);
    return CUDA_SUCCESS;
}

static CUresult free_and_wait(struct cw_plot *plot)
{
    struct cw_station *station = plot->station;
    if (!can_hold(plot) || !cw_station_wait_for_context(station))
        return plot->guarded ? free_guarded_without_waiting(plot) : pass_on(plot, NULL);
    cw_zones_check_now(plot);
    if (plot->guarded && !plot->checks_aside)
        cw_guard_unmap(plot);
    if (cw_quarantine_hold(plot, station, false))
        return CUDA_SUCCESS;
    if (!plot->guarded)
        return pass_on(plot, NULL);
    remove_plot(plot);
    cw_give_back(plot);
    return CUDA_SUCCESS;
}

/* The program says that all work on it is done, and CUDA waits for nothing. */
static CUresult free_pool_block(struct cw_plot *plot)
{
    if (!can_hold(plot) || cw_any_capture() || cw_process.model.context_lost)
        return pass_on(plot, NULL);
    cw_zones_check_now(plot);
    cw_pool_count_free(plot);
    return cw_quarantine_hold(plot, NULL, false) ? CUDA_SUCCESS : pass_on(plot, NULL);
}

static CUresult free_in_order(struct cw_plot *plot, CUstream stream)
{
    bool pooled = cw_plot_is_pooled(plot), capturing = cw_is_capturing((uint64_t)stream);
    if (plot->guarded && (capturing || !can_hold(plot)))
        return unclaim(plot, capturing ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
    if (!can_hold(plot) || capturing || (!pooled && plot->block.kind != CW_MEMORY_DEVICE))
        return pass_on(plot, stream);
    cw_zones_check_behind(plot, stream);
    if (pooled && (!plot->event || cw_driver.cuEventRecord(plot->event, stream)))
        return pass_on(plot, stream);
    cw_pool_count_free(plot);
    return cw_quarantine_hold(plot, NULL, plot->guarded) ? CUDA_SUCCESS : pass_on(plot, stream);
}

static CUresult free_claimed(struct cw_plot *plot, CUstream stream)
{
    enum cw_call call = cw_above->call;
    if (plot->imports)
        return pass_on(plot, stream);
    if (call == CW_CALL_cuIpcCloseMemHandle ||
        (call == CW_CALL_cuMemFreeHost) != (plot->block.kind == CW_MEMORY_PINNED))
        return plot->guarded ? unclaim(plot, CUDA_ERROR_INVALID_VALUE) : pass_on(plot, stream);
    bool in_order = call == CW_CALL_cuMemFreeAsync;
    if (!cw_plot_is_pooled(plot))
        return in_order ? free_in_order(plot, stream) : free_and_wait(plot);
    uint64_t start = cw_now();
    CUresult status = in_order ? free_in_order(plot, stream) : free_pool_block(plot);
    cw_pool_charge(start);
    return status;
}

static CUresult close_once(struct cw_plot *plot, CUstream stream)
{
    CUresult status = call_real(plot->base, stream);
    cw_lock();
    plot->imports -= !status;
    cw_unlock();
    return status;
}

static CUresult free_on(CUdeviceptr address, CUstream stream)
{
    struct cw_plot *plot;
    switch (claim(address, &plot)) {
    case NO_PLOT:
        return call_real(address, stream);
    case REFUSED:
        return CUDA_ERROR_INVALID_VALUE;
    case STILL_OPEN:
        return close_once(plot, stream);
    default:
        return free_claimed(plot, cw_explicit_stream(stream));
    }
}

static CUresult free_now(CUdeviceptr address)
{
    return free_on(address, NULL);
}

void cw_stand_beneath_frees(void)
{
    CW_STAND_BENEATH(cuMemFree_v2, free_now);
    CW_STAND_BENEATH(cuMemFreeHost, free_now);
    CW_STAND_BENEATH(cuIpcCloseMemHandle, free_now);
    CW_STAND_BENEATH(cuMemFreeAsync, free_on);
}
