// Stream-ordered allocation: pools, and the memory that graphs own.
#include "standin/driver/graph.h"
#include "standin/driver/memory.h"

enum {
    HOST = CW_MAX_DEVICES,
    RESERVE_STEP = 32 << 20
};

struct CUmemPoolHandle_st {
    struct cw_object object;
    CUmemPoolProps properties;
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
    uint8_t access[HOST + 1];
    bool destroyed; // and to be freed with its last block
};

#define USED(pool) (pool)->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT]
#define RESERVED(pool) (pool)->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT]

static struct {
    CUmemoryPool initial, chosen;
} pools[HOST + 1];

static int index_of(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : HOST;
}

bool cw_pool_is_shareable(CUmemoryPool pool)
{
    return cw_is(pool, CW_POOL) && pool->properties.handleTypes;
}

static int check_properties(const CUmemPoolProps *properties)
{
    if (properties && properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED)
        return LACKING("pools of managed memory");
    REQUIRE(properties && properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
    REQUIRE(!cw_check_location(properties->location));
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolCreate, CUmemoryPool *result, const CUmemPoolProps *properties)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(result);
    TRY(check_properties(properties));
    CUmemoryPool pool = *result = cw_object_new(sizeof *pool, CW_POOL, NULL, NULL);
    ALLOCATED(pool);
    pool->properties = *properties;
    pool->access[index_of(properties->location)] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    for (int reuse = CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES;
         reuse < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; reuse++)
        pool->attributes[reuse] = 1;
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolDestroy, CUmemoryPool pool)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(pool, CW_POOL));
    int index = index_of(pool->properties.location);
    REQUIRE(pool != pools[index].initial);
    if (pool == pools[index].chosen)
        pools[index].chosen = NULL;
    cw_object_forget(pool);
    pool->destroyed = true;
    if (!USED(pool))
        free(pool);
    return CUDA_SUCCESS;
}

ENTRY(cuMemGetDefaultMemPool, CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(location);
    CUmemPoolProps properties = {.allocType = type, .location = *location};
    TRY(check_properties(&properties));
    CUmemoryPool *initial = &pools[index_of(*location)].initial;
    if (!*initial)
        TRY(cuMemPoolCreate(initial, &properties));
    return ANSWER(pool, *initial);
}

ENTRY(cuMemGetMemPool, CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    ENTER(NEEDS_OWN_THREAD);
    TRY(cuMemGetDefaultMemPool(pool, location, type));
    if (pools[index_of(*location)].chosen)
        *pool = pools[index_of(*location)].chosen;
    return CUDA_SUCCESS;
}

ENTRY(cuMemSetMemPool, CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(location && !cw_check_location(*location) && cw_is(pool, CW_POOL));
    REQUIRE(type == pool->properties.allocType &&
            index_of(*location) == index_of(pool->properties.location));
    pools[index_of(*location)].chosen = pool;
    return CUDA_SUCCESS;
}

#define ON(device)                                                         \
    &(CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = (device)}, \
        CU_MEM_ALLOCATION_TYPE_PINNED

ENTRY(cuDeviceGetDefaultMemPool, CUmemoryPool *pool, CUdevice device)
{
    TRY(cuDeviceGet(&device, device));
    return cuMemGetDefaultMemPool(pool, ON(device));
}

ENTRY(cuDeviceGetMemPool, CUmemoryPool *pool, CUdevice device)
{
    return cuMemGetMemPool(pool, ON(device));
}

ENTRY(cuDeviceSetMemPool, CUdevice device, CUmemoryPool pool)
{
    return cuMemSetMemPool(ON(device), pool);
}

static void raise_to(uint64_t *value, uint64_t least)
{
    if (*value < least)
        *value = least;
}

static void trim(CUmemoryPool pool, uint64_t keep)
{
    raise_to(&keep, USED(pool));
    if (keep < RESERVED(pool))
        RESERVED(pool) = cw_round_up(keep, RESERVE_STEP);
}

void cw_pool_block_ended(struct cw_standin_block *block)
{
    CUmemoryPool pool = block->detail;
    USED(pool) -= block->size;
    trim(pool, pool->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
    if (pool->destroyed && !USED(pool))
        free(pool);
}

int cw_graph_block_new(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request)
{
    struct cw_standin_block *block;
    TRY(check_properties(&request->poolProps));
    REQUIRE(request->bytesize && request->poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    TRY(cw_block_new(CW_GRAPH_OWNED, request->poolProps.location.id, NULL, request->bytesize,
                     &block));
    request->dptr = block->base;
    return CUDA_SUCCESS;
}

static int capture_allocation(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    cw_work work = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                    .alloc = {.poolProps = pool->properties, .bytesize = size}};
    TRY(cw_graph_block_new(&work.alloc));
    int status = cw_capture_add(stream, &work);
    cw_block_free(cw_block_at(work.alloc.dptr)); // the node holds it, and a launch makes it live
    *address = work.alloc.dptr;
    return status;
}

static int allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    TRY(cw_stream_for_work(stream, &stream));
    CUdevice device = stream->object.context->device;
    if (!pool)
        TRY(cuDeviceGetMemPool(&pool, device));
    TRY(ANSWER(address, 0));
    if (!size)
        return CUDA_SUCCESS;
    if (stream->capture)
        return capture_allocation(address, size, pool, stream);
    TRY(cw_capture_forbids_call());
    size_t limit = cw_round_up(pool->properties.maxSize, RESERVE_STEP);
    ALLOCATED(!limit || size <= limit - USED(pool));
    struct cw_standin_block *block;
    int index = index_of(pool->properties.location);
    TRY(cw_block_new(index == HOST ? CW_HOST_POOLED : CW_POOLED, index == HOST ? device : index,
                     NULL, size, &block));
    block->detail = pool;
    USED(pool) += size;
    raise_to(&RESERVED(pool), cw_round_up(USED(pool), RESERVE_STEP));
    raise_to(&pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH], USED(pool));
    raise_to(&pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH], RESERVED(pool));
    *address = block->base;
    return CUDA_SUCCESS;
}

static int release(CUdeviceptr address, CUstream stream)
{
    TRY(cw_stream_for_work(stream, &stream));
    if (!address)
        return CUDA_SUCCESS;
    if (stream->capture) {
        TRY(cw_check_free_node(stream->capture->graph, address));
    } else {
        const struct cw_standin_block *block = cw_live_block_from(address);
        REQUIRE(block);
        REQUIRE_OR(block->kind != CW_MANAGED, CUDA_ERROR_NOT_SUPPORTED);
        REQUIRE(block->kind == CW_DEVICE || cw_block_is_stream_ordered(block));
    }
    return cw_submit(stream, &(cw_work){.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {address}});
}

PTSZ(cuMemAllocAsync, (CUdeviceptr * address, size_t size, CUstream stream),
     allocate(address, size, NULL, stream))
PTSZ(cuMemAllocFromPoolAsync,
     (CUdeviceptr * address, size_t size, CUmemoryPool pool, CUstream stream),
     cw_is(pool, CW_POOL) ? allocate(address, size, pool, stream) : CW_INVALID_VALUE)
PTSZ(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), release(address, stream))

ENTRY(cuMemPoolTrimTo, CUmemoryPool pool, size_t keep)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(pool, CW_POOL));
    trim(pool, keep);
    return CUDA_SUCCESS;
}

static int check_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value)
{
    REQUIRE(cw_is(pool, CW_POOL) && value && attribute && attribute < COUNT(pool->attributes));
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolGetAttribute, CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER(NEEDS_OWN_THREAD);
    TRY(check_attribute(pool, attribute, value));
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(int *)value = (int)pool->attributes[attribute];
    else
        *(uint64_t *)value = pool->attributes[attribute];
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolSetAttribute, CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER(NEEDS_OWN_THREAD);
    TRY(check_attribute(pool, attribute, value));
    uint64_t number =
        attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? *(int *)value != 0 : *(uint64_t *)value;
    if (attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
        // A high-water mark can be reset, to the current value that is listed just before it.
        REQUIRE(!number && (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH ||
                            attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH));
        number = pool->attributes[attribute - 1];
    }
    pool->attributes[attribute] = number;
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolSetAccess, CUmemoryPool pool, const CUmemAccessDesc *grants, size_t count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(pool, CW_POOL) && (grants || !count));
    for (size_t i = 0; i < count; i++) {
        TRY(cw_check_location(grants[i].location));
        pool->access[index_of(grants[i].location)] = grants[i].flags;
    }
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolGetAccess, CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(cw_is(pool, CW_POOL) && location);
    TRY(cw_check_location(*location));
    return ANSWER(flags, pool->access[index_of(*location)]);
}

// A graph's memory is given back when its last node goes, so nothing is left to trim.
ENTRY(cuDeviceGraphMemTrim, CUdevice device)
{
    return cuDeviceGet(&device, device);
}
