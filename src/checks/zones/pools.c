#include "checks/zones/pools.h"

#include <stdlib.h>

#include "checks/zones/quarantine.h"
#include "checks/zones/replacements.h"

/* Under the model's lock. Kept for good: a pool's blocks may outlive its handle. */
struct cw_pool {
    CUmemoryPool handle;
    uint64_t taken;      /* from the driver, for chunks */
    uint64_t used, high; /* by the program */
    UT_hash_handle hh;
};

static struct cw_pool *pools;
static atomic_bool unpadded; /* some pool block has no chunk, and so is not in `used` */
static atomic_bool waited;   /* the host has waited for the device since the last free */

void cw_pools_note_unpadded(void)
{
    unpadded = true;
}

void cw_pools_note_wait(void)
{
    waited = true;
}

static struct cw_pool *find(CUmemoryPool handle)
{
    struct cw_pool *pool;
    HASH_FIND_PTR(pools, &handle, pool);
    return pool;
}

bool cw_pool_admit(struct cw_chunk *chunk)
{
    unsigned type = 0, managed = 0;
    CUmemoryPool handle = NULL;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
    cw_driver.cuPointerGetAttributes(3, attributes, (void *[]){&type, &managed, &handle},
                                     chunk->base);
    if (type == CU_MEMORYTYPE_HOST || managed)
        chunk->kind = CW_MEMORY_HOST_POOL;
    cw_lock();
    struct cw_pool *pool = find(handle);
    if (!pool && (pool = calloc(1, sizeof *pool))) {
        pool->handle = handle;
        HASH_ADD_PTR(pools, handle, pool);
    }
    if ((chunk->pool = pool)) {
        chunk->in_use = true;
        pool->taken += chunk->size;
        pool->used += chunk->bytes;
        pool->high = pool->used > pool->high ? pool->used : pool->high;
    }
    cw_unlock();
    return chunk->kind == CW_MEMORY_POOL;
}

static void count_free(struct cw_chunk *chunk)
{
    if (chunk->in_use)
        chunk->pool->used -= chunk->bytes;
    chunk->in_use = false;
}

void cw_pool_count_free(struct cw_chunk *chunk)
{
    waited = false;
    cw_lock();
    count_free(chunk);
    cw_unlock();
}

void cw_pool_dismiss(struct cw_chunk *chunk)
{
    count_free(chunk);
    if (chunk->pool)
        chunk->pool->taken -= chunk->size;
}

/* But for the quarantine, the pool would have shrunk to its threshold at a synchronisation. */
static void shrink(CUmemoryPool handle)
{
    cuuint64_t threshold;
    if (handle && waited && cw_quarantine_empty(CW_HELD_IN_POOLS) &&
        !CW_REAL(cuMemPoolGetAttribute)(handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold))
        cw_driver.cuMemPoolTrimTo(handle, threshold);
}

static CUresult get_attribute(CUmemoryPool handle, CUmemPool_attribute attribute, cuuint64_t *out)
{
    if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT && !cw_any_capture())
        shrink(handle);
    CUresult status = CW_REAL(get_attribute)(handle, attribute, out);
    cw_lock();
    const struct cw_pool *pool = status ? NULL : find(handle);
    if (pool && attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        *out = (unpadded && *out > pool->taken ? *out - pool->taken : 0) + pool->used;
    else if (pool && attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && *out > pool->high && !unpadded)
        *out = pool->high;
    cw_unlock();
    return status;
}

static CUresult set_attribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    CUresult status = CW_REAL(set_attribute)(handle, attribute, value);
    cw_lock();
    struct cw_pool *pool = status ? NULL : find(handle);
    if (pool && attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        pool->high = pool->used;
    cw_unlock();
    return status;
}

static CUresult trim(CUmemoryPool handle, size_t kept_bytes)
{
    cw_quarantine_empty(CW_HELD_IN_POOLS);
    return CW_REAL(trim)(handle, kept_bytes);
}

static CUresult destroy(CUmemoryPool handle)
{
    cw_quarantine_empty(CW_HELD_IN_POOLS);
    cw_lock();
    struct cw_pool *pool = find(handle);
    if (pool)
        pool->high = 0; /* a later pool may get the handle */
    cw_unlock();
    return CW_REAL(destroy)(handle);
}

void cw_replace_pools(void)
{
    CW_REPLACE(cuMemPoolGetAttribute, get_attribute);
    CW_REPLACE(cuMemPoolSetAttribute, set_attribute);
    CW_REPLACE(cuMemPoolTrimTo, trim);
    CW_REPLACE(cuMemPoolDestroy, destroy);
}
