/* NVTX's memory annotations: the regions of a sub-allocator's heap become pieces. A heap's handle
 * and a region's are their addresses, as NVTX has it for virtual memory. */
#include "annotations/nvtx.h"

/* With its implementation, which alone has the functions' types. None of it is called. */
#include <nvtx3/nvToolsExtMem.h>
#include <stdlib.h>

#include "annotations/ranges.h"
#include "process/pipeline.h"
#include "process/process.h"
#include "stacks/stacks.h"

/* In heaps of other kinds, regions are only labels, and a copy may run across them. */
struct heap {
    uint64_t address, bytes;
    bool sub_allocates;
    struct heap *hidden; /* an outer heap that starts at the same address */
    UT_hash_handle hh;
};

/* Regions at one address that are no piece: empty ones, labels, and ones that have been divided
 * further. Their ends must not be taken for a piece's. */
struct shadow {
    uint64_t address, count;
    UT_hash_handle hh;
};

/* Both under the model's lock. */
static struct heap *heaps;
static struct shadow *shadows;

static struct cw_registry *const registry = &cw_process.model.registry;

static bool is_followed(void)
{
    return cw_process.watching && !cw_is_reentered();
}

static struct heap *heap_at(uint64_t address)
{
    struct heap *heap;
    HASH_FIND(hh, heaps, &address, sizeof address, heap);
    return heap;
}

static void add_shadow(uint64_t address)
{
    struct shadow *shadow;
    HASH_FIND(hh, shadows, &address, sizeof address, shadow);
    if (!shadow && (shadow = calloc(1, sizeof *shadow))) {
        shadow->address = address;
        HASH_ADD(hh, shadows, address, sizeof address, shadow);
    }
    if (shadow)
        shadow->count++;
}

static void drop_shadow(struct shadow *shadow)
{
    HASH_DEL(shadows, shadow); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(shadow);
}

static bool take_shadow(uint64_t address)
{
    struct shadow *shadow;
    HASH_FIND(hh, shadows, &address, sizeof address, shadow);
    bool found = shadow != NULL;
    if (found && !--shadow->count)
        drop_shadow(shadow);
    return found;
}

static void perform(struct cw_op op)
{
    struct cw_step step = {.op = op};
    cw_call_begin(&step, 1);
    cw_call_end(&step, 1, 0);
}

static struct cw_op ends_piece(enum cw_call call, uint64_t address)
{
    return (struct cw_op){.kind = CW_OP_FREE,
                          .call = call,
                          .memory = CW_MEMORY_PIECE,
                          .free.kinds = CW_KIND_BIT(PIECE),
                          .address = address,
                          .device = CW_NO_DEVICE};
}

/* Its kind is CW_OP_NONE if the range is in no block of CUDA's. */
static struct cw_op begins_piece(enum cw_call call, const nvtxMemVirtualRangeDesc_t *range)
{
    const struct cw_block *block =
        cw_registry_holding(registry, CW_SPACE_ADDRESS, (uint64_t)range->ptr);
    if (!block || block->life != CW_LIVE || !range->size)
        return (struct cw_op){.kind = CW_OP_NONE};
    return (struct cw_op){.kind = CW_OP_ALLOC,
                          .call = call,
                          .memory = CW_MEMORY_PIECE,
                          .address = (uint64_t)range->ptr,
                          .bytes = range->size,
                          .context = block->context,
                          .device = block->device,
                          .alloc.block_flags = cw_host_can_reach(block) ? CW_BLOCK_ON_HOST : 0};
}

static void register_region(uint64_t heap_address, const nvtxMemVirtualRangeDesc_t *range)
{
    struct cw_op op = {.kind = CW_OP_NONE};
    cw_lock();
    const struct heap *heap = heap_at(heap_address);
    if (heap && heap->sub_allocates)
        op = begins_piece(CW_CALL_nvtxMemRegionsRegister, range);
    const struct cw_block *outer =
        op.kind ? cw_registry_holding(registry, CW_SPACE_PIECE, op.address) : NULL;
    if (!op.kind)
        add_shadow((uint64_t)range->ptr);
    else if (outer && outer->life == CW_LIVE)
        add_shadow(outer->address);
    cw_unlock();
    if (op.kind)
        perform(op);
}

static const void *element(const void *list, size_t size, size_t index)
{
    return (const char *)list + index * size;
}

static void register_regions(nvtxDomainHandle_t domain, const nvtxMemRegionsRegisterBatch_t *batch)
{
    (void)domain;
    if (!batch || !batch->regionDescElements || batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS)
        return;
    for (size_t i = 0; i < batch->regionCount; i++) {
        const nvtxMemVirtualRangeDesc_t *range =
            element(batch->regionDescElements, batch->regionDescElementSize, i);
        if (batch->regionHandleElementsOut)
            batch->regionHandleElementsOut[i] = (nvtxMemRegionHandle_t)range->ptr;
        if (is_followed())
            register_region((uint64_t)batch->heap, range);
    }
}

static void resize_region(const nvtxMemVirtualRangeDesc_t *range)
{
    struct cw_op op = {.kind = CW_OP_NONE};
    cw_lock();
    const struct cw_block *piece = cw_registry_at(registry, CW_SPACE_PIECE, (uint64_t)range->ptr);
    bool live = piece && piece->life == CW_LIVE;
    bool emptied = piece && !live && piece->free_call == CW_CALL_nvtxMemRegionsResize;
    if (live && !range->size) {
        op = ends_piece(CW_CALL_nvtxMemRegionsResize, piece->address);
        add_shadow(piece->address);
    } else if (live || (emptied && range->size && take_shadow(piece->address))) {
        op = begins_piece(CW_CALL_nvtxMemRegionsResize, range);
    }
    cw_unlock();
    if (op.kind)
        perform(op);
}

static void resize_regions(nvtxDomainHandle_t domain, const nvtxMemRegionsResizeBatch_t *batch)
{
    (void)domain;
    if (!batch || !batch->regionDescElements || batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS)
        return;
    for (size_t i = 0; i < batch->regionDescCount && is_followed(); i++)
        resize_region(element(batch->regionDescElements, batch->regionDescElementSize, i));
}

static void unregister_regions(nvtxDomainHandle_t domain,
                               const nvtxMemRegionsUnregisterBatch_t *batch)
{
    (void)domain;
    for (size_t i = 0; batch && batch->refElements && i < batch->refCount && is_followed(); i++) {
        const nvtxMemRegionRef_t *region = element(batch->refElements, batch->refElementSize, i);
        uint64_t address = (uint64_t)region->pointer;
        cw_lock();
        bool is_piece = !take_shadow(address) && cw_registry_at(registry, CW_SPACE_PIECE, address);
        cw_unlock();
        if (is_piece)
            perform(ends_piece(CW_CALL_nvtxMemRegionsUnregister, address));
    }
}

static nvtxMemHeapHandle_t register_heap(nvtxDomainHandle_t domain, const nvtxMemHeapDesc_t *desc)
{
    (void)domain;
    if (!desc || desc->type != NVTX_MEM_TYPE_VIRTUAL_ADDRESS || !desc->typeSpecificDesc)
        return NULL;
    const nvtxMemVirtualRangeDesc_t *range = desc->typeSpecificDesc;
    struct heap *heap = is_followed() ? malloc(sizeof *heap) : NULL;
    if (heap) {
        *heap =
            (struct heap){.address = (uint64_t)range->ptr,
                          .bytes = range->size,
                          .sub_allocates = desc->usage == NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR};
        cw_lock();
        HASH_REPLACE(hh, heaps, address, sizeof heap->address, heap, heap->hidden);
        cw_unlock();
    }
    return (nvtxMemHeapHandle_t)range->ptr;
}

/* Takes the heap's regions along, which NVTX says need no unregistering then. Once the heap is
 * gone, its memory may be used freely, so its pieces are not even remembered. */
static void empty_heap(struct cw_op op, uint64_t bytes)
{
    uint64_t first = op.address, end = first + bytes;
    op.stack = cw_stack_capture();
    op.range = cw_current_range();
    struct cw_block *piece;
    cw_lock();
    while ((piece = cw_registry_first_in(registry, CW_SPACE_PIECE, first, end))) {
        op.address = piece->address;
        first = cw_block_end(piece);
        cw_unlock();
        cw_apply_part(&op);
        cw_lock();
        piece = cw_registry_at(registry, CW_SPACE_PIECE, op.address);
        if (piece && piece->life == CW_FREED && op.call == CW_CALL_nvtxMemHeapUnregister)
            cw_registry_forget(registry, piece);
    }
    cw_unlock();
}

static void end_regions(enum cw_call call, uint64_t address)
{
    if (!is_followed())
        return;
    cw_lock();
    struct heap *found = heap_at(address), heap = found ? *found : (struct heap){0};
    if (found && call == CW_CALL_nvtxMemHeapUnregister) {
        HASH_DEL(heaps, found);
        free(found);
        if (heap.hidden)
            HASH_ADD(hh, heaps, address, sizeof address, heap.hidden);
    }
    struct shadow *shadow, *next;
    HASH_ITER (hh, shadows, shadow, next) {
        if (shadow->address - address < heap.bytes)
            drop_shadow(shadow);
    }
    cw_unlock();
    if (heap.sub_allocates)
        empty_heap(ends_piece(call, address), heap.bytes);
}

static void reset_heap(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap)
{
    (void)domain;
    end_regions(CW_CALL_nvtxMemHeapReset, (uint64_t)heap);
}

static void unregister_heap(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap)
{
    (void)domain;
    end_regions(CW_CALL_nvtxMemHeapUnregister, (uint64_t)heap);
}

#define PLUG(call, function)                                     \
    slots[NVTX3EXT_CBID_##call] = (intptr_t)(call##_impl_fntype) \
    {                                                            \
        function                                                 \
    }

int cw_nvtx_attach_extension(void *module)
{
    const nvtxExtModuleInfo_t *info = module;
    if (!cw_process.options.nvtx || info->moduleId != NVTX_EXT_MODULEID_MEM ||
        info->compatId != NVTX_EXT_COMPATID_MEM || !info->segmentsCount ||
        info->segments->slotCount <= NVTX3EXT_CBID_nvtxMemRegionsUnregister)
        return 1; /* with every function left out */
    intptr_t *slots = info->segments->functionSlots;
    PLUG(nvtxMemHeapRegister, register_heap);
    PLUG(nvtxMemHeapUnregister, unregister_heap);
    PLUG(nvtxMemHeapReset, reset_heap);
    PLUG(nvtxMemRegionsRegister, register_regions);
    PLUG(nvtxMemRegionsResize, resize_regions);
    PLUG(nvtxMemRegionsUnregister, unregister_regions);
    return 1;
}
