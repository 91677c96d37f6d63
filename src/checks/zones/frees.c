/* Frees check the red zones, and go into the quarantine. */
#include "checks/zones/guard.h"
#include "checks/zones/pools.h"
#include "checks/zones/quarantine.h"
#include "checks/zones/replacements.h"
#include "checks/zones/zones.h"

/* How a free may treat the chunk at an address. */
enum claim {
    NO_CHUNK,
    REFUSED, /* freed before, or not the start of its block */
    STILL_OPEN,
    CLAIMED
};

static enum claim claim(uint64_t address, struct cw_chunk **claimed)
{
    enum claim result = CLAIMED;
    cw_lock();
    struct cw_chunk *chunk = *claimed = cw_chunk_holding(address);
    if (!chunk)
        result = NO_CHUNK;
    else if (chunk->state != CW_CHUNK_IN_USE || chunk->address != address)
        result = REFUSED;
    else if (chunk->imports > 1)
        result = STILL_OPEN;
    else
        chunk->state = CW_CHUNK_FREEING;
    if (result == CLAIMED)
        chunk->freed_at = cw_launch_count;
    cw_unlock();
    return result;
}

static CUresult call_real(uint64_t address, CUstream stream)
{
    if (cw_thread.replaced->call == CW_CALL_cuMemFreeAsync)
        return CW_REAL(cuMemFreeAsync)(address, stream);
    return CW_REAL(cuMemFree_v2)(address);
}

static CUresult unclaim(struct cw_chunk *chunk, CUresult status)
{
    cw_lock();
    chunk->state = CW_CHUNK_IN_USE;
    cw_unlock();
    return status;
}

static void remove_chunk(struct cw_chunk *chunk)
{
    cw_lock();
    cw_chunk_remove(chunk);
    cw_unlock();
}

/* The program's own call does it, and gives whatever answer it would have. */
static CUresult pass_on(struct cw_chunk *chunk, CUstream stream)
{
    remove_chunk(chunk);
    CUresult status = call_real(chunk->base, stream);
    if (status) {
        cw_lock();
        cw_chunk_restore(chunk);
        cw_unlock();
        return unclaim(chunk, status);
    }
    cw_chunk_end(chunk);
    return status;
}

static bool can_hold(const struct cw_chunk *chunk)
{
    return cw_process.watching && chunk->context && !chunk->imports && cw_thread.outer;
}

/* With nothing to free, the call still tells whether it is allowed here and now. */
static CUresult free_guarded_without_waiting(struct cw_chunk *chunk)
{
    CUresult status = cw_any_capture() ? call_real(0, NULL) : cw_driver.cuCtxSynchronize();
    if (status || !can_hold(chunk))
        return unclaim(chunk, status);
    cw_quarantine_hold(chunk, NULL, true);
    return CUDA_SUCCESS;
}

static CUresult free_and_wait(struct cw_chunk *chunk)
{
    struct cw_context *context = chunk->context;
    if (!can_hold(chunk) || !cw_context_wait(context))
        return chunk->guarded ? free_guarded_without_waiting(chunk) : pass_on(chunk, NULL);
    cw_zones_check_now(chunk);
    if (chunk->guarded && !chunk->checks_aside)
        cw_guard_unmap(chunk);
    if (cw_quarantine_hold(chunk, context, false))
        return CUDA_SUCCESS;
    if (!chunk->guarded)
        return pass_on(chunk, NULL);
    remove_chunk(chunk);
    cw_give_back(chunk);
    return CUDA_SUCCESS;
}

/* The program says that all work on it is done, and CUDA waits for nothing. */
static CUresult free_pool_block(struct cw_chunk *chunk)
{
    if (!can_hold(chunk) || cw_any_capture() || cw_thread.outer->op.excused)
        return pass_on(chunk, NULL);
    cw_zones_check_now(chunk);
    cw_pool_count_free(chunk);
    return cw_quarantine_hold(chunk, NULL, false) ? CUDA_SUCCESS : pass_on(chunk, NULL);
}

static CUresult free_in_order(struct cw_chunk *chunk, CUstream stream)
{
    bool pooled = cw_chunk_is_pooled(chunk), capturing = cw_is_capturing((uint64_t)stream);
    if (chunk->guarded && (capturing || !can_hold(chunk)))
        return unclaim(chunk, capturing ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
    if (!can_hold(chunk) || capturing || (!pooled && chunk->kind != CW_MEMORY_DEVICE))
        return pass_on(chunk, stream);
    cw_zones_check_behind(chunk, stream);
    if (pooled && (!chunk->event || cw_driver.cuEventRecord(chunk->event, stream)))
        return pass_on(chunk, stream);
    cw_pool_count_free(chunk);
    return cw_quarantine_hold(chunk, NULL, chunk->guarded) ? CUDA_SUCCESS : pass_on(chunk, stream);
}

static CUresult free_claimed(struct cw_chunk *chunk, CUstream stream)
{
    enum cw_call call = cw_thread.replaced->call;
    if (chunk->imports)
        return pass_on(chunk, stream);
    if (call == CW_CALL_cuIpcCloseMemHandle ||
        (call == CW_CALL_cuMemFreeHost) != (chunk->kind == CW_MEMORY_PINNED))
        return chunk->guarded ? unclaim(chunk, CUDA_ERROR_INVALID_VALUE) : pass_on(chunk, stream);
    if (call == CW_CALL_cuMemFreeAsync)
        return free_in_order(chunk, stream);
    return cw_chunk_is_pooled(chunk) ? free_pool_block(chunk) : free_and_wait(chunk);
}

static CUresult close_once(struct cw_chunk *chunk, CUstream stream)
{
    CUresult status = call_real(chunk->base, stream);
    cw_lock();
    chunk->imports -= !status;
    cw_unlock();
    return status;
}

static CUresult free_on(CUdeviceptr address, CUstream stream)
{
    struct cw_chunk *chunk;
    switch (claim(address, &chunk)) {
    case NO_CHUNK:
        return call_real(address, stream);
    case REFUSED:
        return CUDA_ERROR_INVALID_VALUE;
    case STILL_OPEN:
        return close_once(chunk, stream);
    default:
        return free_claimed(chunk, cw_explicit_stream(stream));
    }
}

static CUresult free_now(CUdeviceptr address)
{
    return free_on(address, NULL);
}

void cw_replace_frees(void)
{
    CW_REPLACE(cuMemFree_v2, free_now);
    CW_REPLACE(cuMemFreeHost, free_now);
    CW_REPLACE(cuIpcCloseMemHandle, free_now);
    CW_REPLACE(cuMemFreeAsync, free_on);
}
