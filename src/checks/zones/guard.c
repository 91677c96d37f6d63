#include "checks/zones/guard.h"

#include <stdlib.h>
#include <utlist.h>

#include "checks/zones/replacements.h"
#include "process/findings.h"
#include "report/words.h"

enum {
    DEVICES_MAX = 64,
    DRIVER_ALIGNMENT = 512
};

static _Atomic uint64_t peers_of[DEVICES_MAX];
static _Atomic uint64_t wasted, over_budget, unsuited;

static uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

static uint64_t alignment(void)
{
    uint64_t wanted = cw_process.options.guard_alignment;
    return wanted && wanted < DRIVER_ALIGNMENT && !(wanted & (wanted - 1)) ? wanted
                                                                           : DRIVER_ALIGNMENT;
}

static bool grant(struct cw_interval range, uint64_t devices)
{
    CUmemAccessDesc access[DEVICES_MAX];
    size_t count = 0;
    for (int device = 0; device < DEVICES_MAX; device++) {
        if (devices >> device & 1)
            access[count++] = (CUmemAccessDesc){{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                                                CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    }
    return !cw_driver.cuMemSetAccess(range.first, range.end - range.first, access, count);
}

static bool map(struct cw_interval range, const CUmemAllocationProp *properties)
{
    CUmemGenericAllocationHandle memory;
    uint64_t bytes = range.end - range.first;
    int device = properties->location.id;
    if (cw_driver.cuMemCreate(&memory, bytes, properties, 0))
        return false;
    bool mapped = !cw_driver.cuMemMap(range.first, bytes, 0, memory, 0);
    cw_driver.cuMemRelease(memory);
    if (mapped && grant(range, UINT64_C(1) << device | peers_of[device]))
        return true;
    if (mapped)
        cw_driver.cuMemUnmap(range.first, bytes);
    return false;
}

static uint32_t zone_within(uint64_t room)
{
    return room < CW_ZONE_MAX ? (uint32_t)room : CW_ZONE_MAX;
}

static bool place(struct cw_chunk *chunk, const CUmemAllocationProp *properties, uint64_t page,
                  uint64_t bytes)
{
    CUdeviceptr base;
    if (cw_driver.cuMemAddressReserve(&base, bytes + 2 * page, 0, 0, 0))
        return false;
    struct cw_interval range = {base + page, base + page + bytes};
    if (!map(range, properties)) {
        cw_driver.cuMemAddressFree(base, bytes + 2 * page);
        return false;
    }
    chunk->guarded = true;
    chunk->base = base;
    chunk->size = bytes + 2 * page;
    chunk->mapped = range;
    chunk->address = cw_process.options.guard_start
                         ? range.first
                         : range.end - round_up(chunk->bytes, alignment());
    chunk->before = zone_within(chunk->address - range.first);
    chunk->after = zone_within(range.end - cw_chunk_block_end(chunk));
    return true;
}

bool cw_guard_place(struct cw_chunk *chunk)
{
    int device = chunk->context->device;
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
    size_t page;
    /* During a capture, only the real call knows whether it is allowed. */
    if ((unsigned)device >= DEVICES_MAX || cw_any_capture() ||
        cw_driver.cuMemGetAllocationGranularity(&page, &properties,
                                                CU_MEM_ALLOC_GRANULARITY_MINIMUM)) {
        unsuited++;
        return false;
    }
    uint64_t bytes = round_up(chunk->bytes, page), waste = bytes - chunk->bytes;
    if (atomic_fetch_add(&wasted, waste) + waste <= cw_process.options.guard_budget &&
        place(chunk, &properties, page, bytes))
        return true;
    wasted -= waste;
    over_budget++;
    return false;
}

void cw_guard_unmap(struct cw_chunk *chunk)
{
    cw_lock();
    struct cw_interval range = chunk->mapped;
    chunk->mapped = (struct cw_interval){0};
    cw_chunk_excuse(chunk);
    cw_unlock();
    if (!range.first)
        return;
    cw_driver.cuMemUnmap(range.first, range.end - range.first);
    wasted -= range.end - range.first - chunk->bytes;
}

void cw_guard_release(struct cw_chunk *chunk)
{
    cw_guard_unmap(chunk);
    cw_driver.cuMemAddressFree(chunk->base, chunk->size);
}

/* Kernels on `device` may now reach the blocks of `owner`. */
static void allow_peer(int device, int owner)
{
    if ((unsigned)device >= DEVICES_MAX || (unsigned)owner >= DEVICES_MAX)
        return;
    peers_of[owner] |= UINT64_C(1) << device;
    const struct cw_chunk *chunk;
    size_t capacity, count = 0;
    cw_lock();
    DL_COUNT(cw_chunks, chunk, capacity);
    struct cw_interval *ranges = calloc(capacity + 1, sizeof *ranges);
    for (chunk = cw_chunks; ranges && chunk; chunk = chunk->next) {
        if (chunk->mapped.first && chunk->context->device == owner)
            ranges[count++] = chunk->mapped;
    }
    cw_unlock();
    for (size_t i = 0; i < count; i++)
        grant(ranges[i], UINT64_C(1) << device);
    free(ranges);
}

void cw_guard_pass_over(void)
{
    unsuited += cw_process.options.guard_pages;
}

void cw_guard_finish(void)
{
    if (cw_process.options.guard_pages && alignment() != cw_process.options.guard_alignment)
        cw_note(false, "guard_alignment is not a power of two up to %d, so %d was used",
                DRIVER_ALIGNMENT, DRIVER_ALIGNMENT);
    if (over_budget)
        cw_note(false,
                "%s had red zones in place of a guard page, for want of memory; guard_budget is %s",
                CW_COUNT(over_budget, "block"), CW_SIZE(cw_process.options.guard_budget));
    if (unsuited)
        cw_note(
            false,
            "%s had red zones in place of a guard page, which only plain device memory can have",
            CW_COUNT(unsuited, "block"));
}

static CUresult enable_peer(CUcontext peer, unsigned flags)
{
    CUresult status = CW_REAL(enable_peer)(peer, flags);
    if (status || cw_driver.cuCtxPushCurrent_v2(peer))
        return status;
    int owner = cw_current_device();
    cw_driver.cuCtxPopCurrent_v2(&peer);
    allow_peer(cw_current_device(), owner);
    return status;
}

void cw_replace_peer_access(void)
{
    CW_REPLACE(cuCtxEnablePeerAccess, enable_peer);
}
