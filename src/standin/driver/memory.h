// Blocks of memory, and the address space that they lie in.
#pragma once

#include "standin/driver/driver.h"

#define CW_SLOT ((size_t)512)
#define CW_GRANULE ((size_t)2 << 20)

enum cw_kind {
    CW_DEVICE,
    CW_POOLED,
    CW_GRAPH_OWNED,
    CW_VARIABLE,
    CW_ARRAY_STORE,
    CW_MANAGED,
    CW_MANAGED_VARIABLE,
    CW_PINNED,
    CW_HOST_POOLED,
    CW_HEAP_KINDS,
    CW_REGISTERED = CW_HEAP_KINDS,
    CW_MAPPED,
    CW_IMPORTED,
};

// Host memory that holds a device's bytes. It moves into a file when another process wants it.
struct cw_store {
    char *bytes;
    size_t size;
    int file; // -1 until shared
};

// A run of whole granules. Small blocks share a region of one granule; others have their own.
struct cw_standin_region {
    CUdeviceptr base;
    struct cw_store store;
    struct cw_standin_heap *heap;
    struct cw_standin_block *only;
    // The search for leaks knows a driver's object by a pointer into the driver, such as this.
    const void *listed_in;
    struct cw_standin_block *slots[];
};

struct cw_standin_block {
    CUdeviceptr base;
    size_t size, span; // as asked for, and as set aside
    struct cw_standin_region *region;
    CUcontext context; // null if it survives a reset
    void *detail;      // its pool, physical allocation, advice or origin, by kind
    struct cw_standin_block *prev, *next;
    uint64_t id;
    unsigned flags;
    unsigned holds; // one while it is live, and one for each graph node or queued free
    uint8_t kind, device;
    bool live, sync_memops;
};

struct cw_reservation {
    CUdeviceptr base;
    size_t size, mappings;
};

struct CUarray_st {
    struct cw_object object;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    size_t element_size;
    struct cw_standin_block *block;
    bool is_level;
};

static inline size_t cw_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

// space.c
CUdeviceptr cw_reserve(size_t size, size_t alignment, CUdeviceptr hint);
bool cw_store_open(struct cw_store *store, size_t size);
bool cw_store_attach(struct cw_store *store, int file, size_t size);
bool cw_store_share(struct cw_store *store);
void cw_store_close(const struct cw_store *store);
bool cw_region_enter(struct cw_standin_region *region);
void cw_region_leave(const struct cw_standin_region *region);
struct cw_standin_region *cw_region_at(CUdeviceptr address);
// Where the byte at a device address is kept, or null.
void *cw_view(const void *address);

// heap.c
struct cw_standin_block *cw_heap_take(enum cw_kind kind, CUdevice device, size_t size);
void cw_heap_return(struct cw_standin_block *block);
// A block that is the whole of a region over someone else's store.
struct cw_standin_block *cw_heap_adopt(CUdeviceptr base, struct cw_store store);

// block.c
int cw_block_new(enum cw_kind kind, CUdevice device, CUcontext context, size_t size,
                 struct cw_standin_block **block);
void cw_block_begin(struct cw_standin_block *block, enum cw_kind kind, CUdevice device,
                    CUcontext context);
int cw_block_register(void *host, size_t size, unsigned flags);
struct cw_standin_block *cw_block_at(CUdeviceptr address);
struct cw_standin_block *cw_live_block_from(CUdeviceptr base);
void cw_block_drop(struct cw_standin_block *block);
void cw_block_free(struct cw_standin_block *block);
bool cw_block_is_host(const struct cw_standin_block *block);
bool cw_block_is_stream_ordered(const struct cw_standin_block *block);
bool cw_block_is_managed(const struct cw_standin_block *block);
int cw_charge(CUdevice device, size_t size);

// What each kind does when its block ends.
void cw_pool_block_ended(struct cw_standin_block *block);
void cw_mapping_ended(struct cw_standin_block *block);
void cw_import_ended(struct cw_standin_block *block);

bool cw_pool_is_shareable(CUmemoryPool pool);
int cw_graph_block_new(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request);
const struct cw_reservation *cw_reservation_of(const struct cw_standin_block *mapping);
bool cw_mapping_is_host(const struct cw_standin_block *block);
// Whether any location may access a mapping in all the ways that `wanted` names.
bool cw_mapping_allows(const struct cw_standin_block *block, CUmemAccess_flags wanted);
size_t cw_element_size(CUarray_format format, unsigned channels);

// transfer.c. Each checks, and then does the work if `perform` is set.
int cw_copy(const CUDA_MEMCPY3D *copy, bool perform);
int cw_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill, bool perform);
// Points the copy at a snapshot of its pageable source, which the caller frees.
int cw_stage_source(CUDA_MEMCPY3D *copy, void **snapshot);
// The block that one side of a copy begins in. Null for pageable memory.
struct cw_standin_block *cw_copy_block(const CUDA_MEMCPY3D *copy, bool source);
