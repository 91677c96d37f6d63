#include "checks/kernels/workspace.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "device/launches.h"
#include "device/mailbox.h"
#include "process/pipeline.h"
#include "process/thread.h"
#include "process/time_share.h"

enum {
    TABLE_BYTES = (CW_TABLE_BLOCKS + 1) * sizeof(struct cw_bounds),
    LANE_RECORDS = 24 << 10, /* under 2 MiB, with the table */
    ZEROED_AT_ONCE = 1 << 10,
    SPARE_SLABS_KEPT = 8,
    GRAPH_RECORDS_MIN = 1 << 10,
    /* The hardware may have queued cuwarden's stream behind a kernel that waits for the host. */
    PATIENCE_NS = 500000000,
    ANY_ADDRESS = 1 /* the version of a table that has one block over everything */
};

static uint64_t table_version = ANY_ADDRESS + 1; /* under the model's lock */

static bool map_channel(struct cw_workspace *workspace)
{
    CUdeviceptr on_device;
    if (!workspace->channel) {
        void *memory = mmap(NULL, sizeof *workspace->channel, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        workspace->channel = memory == MAP_FAILED ? NULL : memory;
    }
    if (!workspace->channel ||
        cw_driver.cuMemHostRegister_v2(workspace->channel, sizeof *workspace->channel,
                                       CU_MEMHOSTREGISTER_DEVICEMAP) ||
        cw_driver.cuMemHostGetDevicePointer_v2(&on_device, workspace->channel, 0))
        return false;
    workspace->channel_on_device = on_device;
    return true;
}

struct cw_workspace *cw_workspace_open(void)
{
    struct cw_context *context = cw_mailbox_open();
    if (!context)
        return NULL;
    cw_acquire(CW_LOCK_VERDICTS);
    if (!context->workspace)
        context->workspace = calloc(1, sizeof *context->workspace);
    struct cw_workspace *workspace = context->workspace;
    if (workspace && !workspace->open)
        workspace->open = map_channel(workspace);
    cw_release(CW_LOCK_VERDICTS);
    return workspace && workspace->open ? workspace : NULL;
}

/* Launches may still point to the slabs. */
void cw_workspace_close(struct cw_context *context)
{
    struct cw_workspace *workspace = context->workspace;
    if (!workspace)
        return;
    cw_acquire(CW_LOCK_VERDICTS);
    cw_lock();
    for (struct cw_slab *slab = workspace->slabs; slab; slab = slab->next)
        slab->context = NULL;
    memset(workspace->lanes, 0, sizeof workspace->lanes);
    workspace->slabs = NULL;
    workspace->fetch_mark = 0;
    workspace->open = false;
    cw_unlock();
    cw_release(CW_LOCK_VERDICTS);
}

static struct cw_slab *add_slab(struct cw_context *context, uint64_t capacity)
{
    CUdeviceptr address;
    struct cw_slab *slab = malloc(sizeof *slab);
    struct cw_saved_context saved = cw_context_enter(context);
    bool made = slab && !cw_driver.cuMemAlloc_v2(
                            &address, TABLE_BYTES + capacity * sizeof(struct cw_site_record));
    cw_context_leave(saved);
    if (!made) {
        free(slab);
        return NULL;
    }
    cw_lock();
    *slab = (struct cw_slab){context, address, address + TABLE_BYTES, capacity,
                             .next = context->workspace->slabs};
    context->workspace->slabs = slab;
    cw_unlock();
    return slab;
}

static bool zero(const struct cw_slab *slab, uint64_t position, uint64_t count, CUstream stream)
{
    return !count || !cw_driver.cuMemsetD32Async(
                         cw_slab_address(slab, position), 0,
                         count * sizeof(struct cw_site_record) / sizeof(uint32_t), stream);
}

struct cw_slab *cw_slab_for_launch(struct cw_context *context, uint64_t stream, uint32_t count,
                                   uint64_t *position)
{
    struct cw_stream_key key = cw_stream_key(stream);
    cw_lock();
    int lane = cw_lane_of(key);
    bool is_here = cw_process.model.order.lanes[lane].facts.context == context->handle;
    struct cw_slab **place = &context->workspace->lanes[lane], *slab = *place;
    cw_unlock();
    if (!is_here || (!slab && !(slab = add_slab(context, LANE_RECORDS))))
        return NULL;
    cw_lock();
    *place = slab;
    /* What another thread or stream was to zero or upload may not have been done by then. */
    bool is_same_stream = cw_same_stream(slab->stream, key);
    bool goes_on = is_same_stream && slab->thread == cw_thread_id();
    if (!is_same_stream)
        slab->table_version = 0;
    if (!goes_on)
        slab->zeroed = slab->taken;
    slab->stream = key;
    slab->thread = cw_thread_id();
    if (slab->taken % slab->capacity + count > slab->capacity)
        slab->zeroed = slab->taken += slab->capacity - slab->taken % slab->capacity;
    *position = slab->taken;
    slab->taken += count;
    uint64_t first = slab->zeroed;
    uint64_t unit = goes_on ? ZEROED_AT_ONCE : 1;
    if (slab->taken > first)
        slab->zeroed = (slab->taken + unit - 1) / unit * unit;
    uint64_t fresh = slab->zeroed - first;
    cw_unlock();
    return zero(slab, first, fresh, (CUstream)stream) ? slab : NULL;
}

/* Until the host has waited for a graph, later work may race with it, which only its records show.
 * So a few are left to wait. */
static struct cw_slab *spare_slab(const struct cw_workspace *workspace, uint64_t capacity)
{
    struct cw_slab *oldest = NULL;
    unsigned count = 0;
    for (struct cw_slab *slab = workspace->slabs; slab; slab = slab->next) {
        if (!slab->spare || slab->capacity != capacity || !cw_launch_has_run(slab->last_launch))
            continue;
        if (cw_launch_is_finished(slab->last_launch))
            return slab;
        count++;
        oldest = oldest && oldest->last_launch < slab->last_launch ? oldest : slab;
    }
    return count > SPARE_SLABS_KEPT ? oldest : NULL;
}

struct cw_slab *cw_slab_for_graph(struct cw_context *context, uint64_t count)
{
    uint64_t capacity = GRAPH_RECORDS_MIN;
    while (capacity < 2 * count) /* the rest is for nodes that get other kernels */
        capacity *= 2;
    cw_lock();
    struct cw_slab *slab = spare_slab(context->workspace, capacity);
    if (slab)
        slab->spare = false;
    cw_unlock();
    if (!slab && !(slab = add_slab(context, capacity)))
        return NULL;
    cw_lock();
    slab->taken = slab->zeroed;
    slab->zeroed += capacity;
    cw_unlock();
    return slab;
}

bool cw_slab_clear(struct cw_slab *slab, CUstream stream)
{
    uint64_t first = slab->zeroed - slab->capacity;
    return zero(slab, first, slab->taken - first, stream);
}

void cw_table_outdated(void)
{
    table_version++;
}

/* Blocks that touch become one. Returns false if there are too many. */
static bool list_blocks(struct cw_block_table *table)
{
    const struct cw_registry *registry = &cw_process.model.registry;
    const struct cw_block *block;
    table->count = 0;
    for (uint64_t at = 0; (block = cw_registry_at_or_above(registry, CW_SPACE_ADDRESS, at));
         at = block->address + cw_at_least_one(block->bytes)) {
        struct cw_bounds *last = table->count ? &table->blocks[table->count - 1] : NULL;
        if (block->life == CW_FREED)
            continue;
        if (last && last->begin + last->bytes == block->address)
            last->bytes += block->bytes;
        else if (table->count == CW_TABLE_BLOCKS)
            return false;
        else
            table->blocks[table->count++] = (struct cw_bounds){block->address, block->bytes};
    }
    return true;
}

bool cw_slab_send_table(struct cw_slab *slab, CUstream stream)
{
    static struct cw_time_share budget;
    cw_lock();
    if (slab->table_version == table_version) {
        cw_unlock();
        return true;
    }
    uint64_t start = cw_now();
    struct cw_block_table *table = malloc(TABLE_BYTES);
    bool tried = table && cw_time_share_allows(&budget, start),
         listed = tried && list_blocks(table);
    if (tried)
        cw_time_share_charge(&budget, start, cw_now() - start);
    bool sent = !listed && slab->table_version == ANY_ADDRESS;
    if (table)
        slab->table_version = listed ? table_version : ANY_ADDRESS;
    cw_unlock();
    if (table && !listed) {
        table->count = 1;
        table->blocks[0] = (struct cw_bounds){0, INT64_MAX};
    }
    if (table && !sent)
        sent = !cw_driver.cuMemcpyHtoDAsync_v2(
            slab->table, table, sizeof *table + table->count * sizeof *table->blocks, stream);
    free(table);
    return listed && sent;
}

bool cw_await_mark(const struct cw_context *context, uint32_t mark)
{
    for (uint64_t end = cw_now() + PATIENCE_NS; !cw_mailbox_passed(context, mark); sched_yield()) {
        if (cw_now() > end)
            return false;
    }
    return true;
}

static bool still_has(const struct cw_slab *slab, uint64_t position)
{
    cw_lock();
    bool has = slab->context && slab->zeroed <= position + slab->capacity &&
               !cw_model_is_lost(&cw_process.model, slab->context->device);
    cw_unlock();
    return has;
}

const struct cw_site_record *cw_slab_fetch(const struct cw_slab *slab, uint64_t position,
                                           uint32_t count)
{
    if (!still_has(slab, position))
        return NULL;
    struct cw_context *context = slab->context;
    struct cw_workspace *workspace = context->workspace;
    if (workspace->fetch_mark && !cw_mailbox_passed(context, workspace->fetch_mark))
        return NULL;
    struct cw_site_record *records = workspace->channel->fetched;
    struct cw_saved_context saved = cw_context_enter(context);
    uint32_t mark = cw_driver.cuMemcpyDtoHAsync_v2(records, cw_slab_address(slab, position),
                                                   count * sizeof *records, context->stream)
                        ? 0
                        : cw_mailbox_mark(context, context->stream);
    cw_context_leave(saved);
    bool arrived = mark && cw_await_mark(context, mark);
    workspace->fetch_mark = arrived ? 0 : mark;
    return arrived && still_has(slab, position) ? records : NULL;
}
