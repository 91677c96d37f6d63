// The life of a block, and finding one by address.
#include <search.h>

#include "standin/driver/memory.h"

static void *registered; // a tree, since the program chooses these addresses

static int by_range(const void *left, const void *right)
{
    const struct cw_standin_block *a = left, *b = right;
    return a->base + a->size <= b->base ? -1 : b->base + b->size <= a->base;
}

static struct cw_standin_block *registered_within(CUdeviceptr base, size_t size)
{
    void *found = registered ? tfind(&(struct cw_standin_block){.base = base, .size = size},
                                     &registered, by_range)
                             : NULL;
    return found ? *(struct cw_standin_block **)found : NULL;
}

struct cw_standin_block *cw_block_at(CUdeviceptr address)
{
    const struct cw_standin_region *region = cw_region_at(address);
    if (!region)
        return registered_within(address, 1);
    struct cw_standin_block *block =
        region->only ? region->only : region->slots[(address - region->base) / CW_SLOT];
    return block && address - block->base < block->size ? block : NULL;
}

struct cw_standin_block *cw_live_block_from(CUdeviceptr base)
{
    struct cw_standin_block *block = cw_block_at(base);
    return block && block->live && block->base == base ? block : NULL;
}

bool cw_block_is_host(const struct cw_standin_block *block)
{
    return block->kind == CW_PINNED || block->kind == CW_HOST_POOLED ||
           block->kind == CW_REGISTERED || (block->kind == CW_MAPPED && cw_mapping_is_host(block));
}

bool cw_block_is_stream_ordered(const struct cw_standin_block *block)
{
    return block->kind == CW_POOLED || block->kind == CW_HOST_POOLED ||
           block->kind == CW_GRAPH_OWNED || (block->kind == CW_IMPORTED && !block->context);
}

bool cw_block_is_managed(const struct cw_standin_block *block)
{
    return block->kind == CW_MANAGED || block->kind == CW_MANAGED_VARIABLE;
}

int cw_charge(CUdevice device, size_t size)
{
    ALLOCATED(size <= cw_device_memory - cw_devices[device].used);
    cw_devices[device].used += size;
    return CUDA_SUCCESS;
}

void cw_block_begin(struct cw_standin_block *block, enum cw_kind kind, CUdevice device,
                    CUcontext context)
{
    block->kind = kind;
    block->device = device;
    block->context = context;
    block->id = cw_next_id();
    block->live = true;
    block->holds = 1;
    if (context)
        DL_PREPEND(context->blocks, block);
}

int cw_block_new(enum cw_kind kind, CUdevice device, CUcontext context, size_t size,
                 struct cw_standin_block **block)
{
    const size_t host_limit = (size_t)1 << 39;
    bool on_device = kind < CW_MANAGED;
    ALLOCATED(size <= (on_device ? cw_device_memory - cw_devices[device].used : host_limit));
    *block = cw_heap_take(kind, device, size);
    ALLOCATED(*block);
    if (on_device && cw_charge(device, (*block)->span)) {
        cw_heap_return(*block);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    cw_block_begin(*block, kind, device, context);
    return CUDA_SUCCESS;
}

int cw_block_register(void *host, size_t size, unsigned flags)
{
    REQUIRE_OR(!registered_within((CUdeviceptr)host, size),
               CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    struct cw_standin_block *block = malloc(sizeof *block);
    ALLOCATED(block);
    *block = (struct cw_standin_block){.base = (CUdeviceptr)host, .size = size, .flags = flags};
    if (!tsearch(block, &registered, by_range)) {
        free(block);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    cw_block_begin(block, CW_REGISTERED, cw_thread.context->device, cw_thread.context);
    return CUDA_SUCCESS;
}

void cw_block_drop(struct cw_standin_block *block)
{
    if (--block->holds)
        return;
    if (block->kind == CW_REGISTERED) {
        tdelete(block, &registered, by_range);
        free(block);
        return;
    }
    if (block->kind < CW_MANAGED)
        cw_devices[block->device].used -= block->span;
    if (block->kind == CW_POOLED || block->kind == CW_HOST_POOLED)
        cw_pool_block_ended(block);
    else if (block->kind == CW_MAPPED)
        cw_mapping_ended(block);
    else if (block->kind == CW_IMPORTED)
        cw_import_ended(block);
    else
        free(block->detail);
    cw_heap_return(block);
}

void cw_block_free(struct cw_standin_block *block)
{
    if (block->context)
        DL_DELETE(block->context->blocks, block);
    block->context = NULL;
    block->live = false;
    cw_block_drop(block);
}
