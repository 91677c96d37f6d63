// Places blocks as a GPU's driver does: small ones side by side in slots of 512 bytes, by best
// fit, so that a freed address comes back at once.
#include <sys/mman.h>

#include "standin/driver/memory.h"

#define SLOTS (CW_GRANULE / CW_SLOT)

struct cw_standin_heap {
    bool host_visible;
    struct cw_standin_block *gaps[SLOTS + 1]; // by length in slots
    uint64_t has_gaps[SLOTS / 64 + 1];        // one bit for each of those lists
    struct cw_standin_region *spare;          // the last large region to be freed
};

static struct cw_standin_heap *heaps[CW_MAX_DEVICES][CW_HEAP_KINDS];

static void close_region(struct cw_standin_region *region)
{
    cw_region_leave(region);
    if (!region->heap->host_visible)
        munmap((void *)region->base, region->store.size);
    cw_store_close(&region->store);
    free(region);
}

static struct cw_standin_region *open_region(struct cw_standin_heap *heap, size_t size,
                                             size_t slots)
{
    struct cw_standin_region *region =
        calloc(1, sizeof *region + slots * sizeof(struct cw_standin_block *));
    CUdeviceptr base = region ? cw_reserve(size, CW_GRANULE, 0) : 0;
    if (!base) {
        free(region);
        return NULL;
    }
    *region =
        (struct cw_standin_region){.base = base, .store = {(char *)base, size, -1}, .heap = heap};
    // Shared, as a driver's pinned pages are: checkers tell them from the heap's by that.
    bool backed = heap->host_visible ? mmap((void *)base, size, PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
                                            -1, 0) != MAP_FAILED
                                     : cw_store_open(&region->store, size);
    if (backed && cw_region_enter(region))
        return region;
    close_region(region);
    return NULL;
}

static struct cw_standin_block *new_block(struct cw_standin_region *region, CUdeviceptr base,
                                          size_t span)
{
    struct cw_standin_block *block = malloc(sizeof *block);
    if (block)
        *block = (struct cw_standin_block){.base = base, .span = span, .region = region};
    return block;
}

static struct cw_standin_block **slot_of(const struct cw_standin_block *block)
{
    return &block->region->slots[(block->base - block->region->base) / CW_SLOT];
}

// A gap is a block of size 0, and is found only through its first and last slots.
static void add_gap(struct cw_standin_heap *heap, struct cw_standin_block *gap)
{
    size_t length = gap->span / CW_SLOT;
    slot_of(gap)[0] = slot_of(gap)[length - 1] = gap;
    DL_PREPEND(heap->gaps[length], gap);
    heap->has_gaps[length / 64] |= 1ULL << length % 64;
}

static void remove_gap(struct cw_standin_heap *heap, struct cw_standin_block *gap)
{
    size_t length = gap->span / CW_SLOT;
    slot_of(gap)[0] = slot_of(gap)[length - 1] = NULL;
    DL_DELETE(heap->gaps[length], gap);
    if (!heap->gaps[length])
        heap->has_gaps[length / 64] &= ~(1ULL << length % 64);
}

static struct cw_standin_block *take_gap(struct cw_standin_heap *heap, size_t length)
{
    uint64_t long_enough = ~0ULL << length % 64;
    for (size_t word = length / 64; word < COUNT(heap->has_gaps); word++, long_enough = ~0ULL) {
        uint64_t bits = heap->has_gaps[word] & long_enough;
        if (bits) {
            struct cw_standin_block *gap = heap->gaps[word * 64 + __builtin_ctzll(bits)];
            remove_gap(heap, gap);
            return gap;
        }
    }
    struct cw_standin_region *region = open_region(heap, CW_GRANULE, SLOTS);
    struct cw_standin_block *gap = region ? new_block(region, region->base, CW_GRANULE) : NULL;
    if (region && !gap)
        close_region(region);
    return gap;
}

static struct cw_standin_block *take_small(struct cw_standin_heap *heap, size_t span)
{
    struct cw_standin_block *block = take_gap(heap, span / CW_SLOT);
    if (!block)
        return NULL;
    struct cw_standin_block *rest =
        block->span > span ? new_block(block->region, block->base + span, block->span - span)
                           : NULL;
    if (rest) {
        block->span = span;
        add_gap(heap, rest);
    }
    for (size_t i = 0; i < block->span / CW_SLOT; i++)
        slot_of(block)[i] = block;
    return block;
}

static struct cw_standin_block *take_large(struct cw_standin_heap *heap, size_t span)
{
    struct cw_standin_region *region = heap->spare;
    if (region && region->store.size == span && cw_region_enter(region))
        heap->spare = NULL;
    else
        region = open_region(heap, span, 0);
    struct cw_standin_block *block = region ? new_block(region, region->base, span) : NULL;
    if (block)
        region->only = block;
    else if (region)
        close_region(region);
    return block;
}

struct cw_standin_block *cw_heap_take(enum cw_kind kind, CUdevice device, size_t size)
{
    struct cw_standin_heap **heap = &heaps[device][kind];
    if (!*heap)
        *heap = calloc(1, sizeof **heap);
    if (!*heap)
        return NULL;
    (*heap)->host_visible = kind >= CW_MANAGED;
    struct cw_standin_block *block = size <= CW_GRANULE / 2
                                         ? take_small(*heap, cw_round_up(size, CW_SLOT))
                                         : take_large(*heap, cw_round_up(size, CW_GRANULE));
    if (block)
        block->size = size;
    return block;
}

static void absorb(struct cw_standin_block *gap, struct cw_standin_block *neighbour)
{
    if (!neighbour || neighbour->size)
        return;
    remove_gap(gap->region->heap, neighbour);
    gap->base = cw_smaller(gap->base, neighbour->base);
    gap->span += neighbour->span;
    free(neighbour);
}

static void return_small(struct cw_standin_block *block)
{
    struct cw_standin_region *region = block->region;
    struct cw_standin_block **first = slot_of(block), **end = first + block->span / CW_SLOT;
    memset(first, 0, (end - first) * sizeof(struct cw_standin_block *));
    *block = (struct cw_standin_block){.base = block->base, .span = block->span, .region = region};
    absorb(block, first > region->slots ? first[-1] : NULL);
    absorb(block, end < region->slots + SLOTS ? *end : NULL);
    if (block->span < CW_GRANULE || !region->heap->gaps[SLOTS]) {
        add_gap(region->heap, block);
        return;
    }
    close_region(region);
    free(block);
}

void cw_heap_return(struct cw_standin_block *block)
{
    struct cw_standin_region *region = block->region;
    if (!region->only) {
        return_small(block);
        return;
    }
    free(block);
    cw_region_leave(region);
    if (!region->heap) {
        free(region);
    } else if (region->store.file >= 0 || region->heap->host_visible) {
        close_region(region);
    } else {
        if (region->heap->spare)
            close_region(region->heap->spare);
        madvise(region->store.bytes, region->store.size, MADV_DONTNEED);
        region->heap->spare = region;
    }
}

struct cw_standin_block *cw_heap_adopt(CUdeviceptr base, struct cw_store store)
{
    struct cw_standin_region *region = malloc(sizeof *region);
    struct cw_standin_block *block = new_block(region, base, store.size);
    if (region && block) {
        *region = (struct cw_standin_region){.base = base, .store = store, .only = block};
        block->size = store.size;
        if (cw_region_enter(region))
            return block;
    }
    free(region);
    free(block);
    return NULL;
}
