// The address space. Device addresses are reserved but unreadable, and their bytes lie elsewhere.
#include <sys/mman.h>
#include <unistd.h>

#include "standin/driver/memory.h"

enum {
    GRANULE_BITS = 21,
    LEAF_BITS = 13,
    LEAF = 1 << LEAF_BITS,
    ROOT = 1 << 14,
    PAGE = 4096
};
enum {
    LAZY = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
};

// A page table, so that finding a block costs the same however many there are.
static struct cw_standin_region **regions[ROOT];

CUdeviceptr cw_reserve(size_t size, size_t alignment, CUdeviceptr hint)
{
    if (hint && hint % alignment == 0) {
        void *there = mmap((void *)hint, size, PROT_NONE, LAZY, -1, 0);
        if (there == (void *)hint)
            return hint;
        if (there != MAP_FAILED)
            munmap(there, size);
    }
    char *start =
        size + alignment < size ? MAP_FAILED : mmap(NULL, size + alignment, PROT_NONE, LAZY, -1, 0);
    if (start == MAP_FAILED)
        return 0;
    size_t before = cw_round_up((size_t)start, alignment) - (size_t)start;
    if (before)
        munmap(start, before);
    munmap(start + before + size, alignment - before);
    return (CUdeviceptr)(start + before);
}

bool cw_store_open(struct cw_store *store, size_t size)
{
    *store = (struct cw_store){mmap(NULL, size, PROT_READ | PROT_WRITE, LAZY, -1, 0), size, -1};
    return store->bytes != MAP_FAILED;
}

bool cw_store_attach(struct cw_store *store, int file, size_t size)
{
    *store = (struct cw_store){mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), size,
                               file};
    if (store->bytes == MAP_FAILED && file >= 0)
        close(file);
    return store->bytes != MAP_FAILED;
}

bool cw_store_share(struct cw_store *store)
{
    static const char zeros[PAGE];
    if (store->file >= 0)
        return true;
    int file = memfd_create("cuwarden-standin", MFD_CLOEXEC);
    bool moved = file >= 0 && !ftruncate(file, (off_t)store->size);
    for (size_t at = 0; moved && at < store->size; at += PAGE)
        if (memcmp(store->bytes + at, zeros, PAGE) != 0)
            moved = pwrite(file, store->bytes + at, PAGE, (off_t)at) == PAGE;
    if (moved && mmap(store->bytes, store->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                      file, 0) != MAP_FAILED)
        store->file = file;
    else if (file >= 0)
        close(file);
    return store->file >= 0;
}

void cw_store_close(const struct cw_store *store)
{
    munmap(store->bytes, store->size);
    if (store->file >= 0)
        close(store->file);
}

static bool point(const struct cw_standin_region *range, struct cw_standin_region *value)
{
    size_t first = range->base >> GRANULE_BITS, end = first + range->store.size / CW_GRANULE;
    for (size_t granule = first; granule < end; granule++) {
        struct cw_standin_region ***leaf = &regions[granule / LEAF];
        if (!*leaf)
            *leaf = calloc(LEAF, sizeof(struct cw_standin_region *));
        if (!*leaf)
            return false;
        (*leaf)[granule % LEAF] = value;
    }
    return true;
}

bool cw_region_enter(struct cw_standin_region *region)
{
    region->listed_in = regions;
    if (point(region, region))
        return true;
    cw_region_leave(region);
    return false;
}

void cw_region_leave(const struct cw_standin_region *region)
{
    point(region, NULL);
}

struct cw_standin_region *cw_region_at(CUdeviceptr address)
{
    size_t granule = address >> GRANULE_BITS;
    return granule / LEAF < ROOT && regions[granule / LEAF]
               ? regions[granule / LEAF][granule % LEAF]
               : NULL;
}

void *cw_view(const void *address)
{
    const struct cw_standin_region *region = cw_region_at((CUdeviceptr)address);
    if (region)
        return region->store.bytes + ((CUdeviceptr)address - region->base);
    return cw_block_at((CUdeviceptr)address) ? (void *)address : NULL;
}
