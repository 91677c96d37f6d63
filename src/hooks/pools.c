/* Stream-ordered allocation, and its pools. A pool's blocks outlive a device reset. */
#include "driver/driver.h"
#include "driver/queries.h"
#include "hooks/ops.h"

/* The pool decides where the block is, and it need not be on the current device or on any. */
static void locate_block(struct cw_step *step)
{
    struct cw_op *op = &step->op;
    if (op->outcome != CW_ACCEPTED || !op->address)
        return;
    enum cw_whereabouts whereabouts = cw_locate(op->address, &op->device);
    if (whereabouts == CW_DRIVER_PINNED)
        op->memory = CW_MEMORY_HOST_POOL;
    else if (whereabouts == CW_DRIVER_MANAGED)
        op->alloc.block_flags |= CW_BLOCK_ON_HOST;
}

static void allocates_on(struct cw_step *step, const void *out, size_t bytes, CUstream stream)
{
    cw_allocates(step, CW_MEMORY_POOL, out, bytes);
    cw_on_stream(&step->op, stream);
    step->complete = locate_block;
}

/* A device's current pool is its own, so with one device there is nothing to ask. */
static void allocates_from_current_pool(struct cw_step *step, const void *out, size_t bytes,
                                        CUstream stream)
{
    allocates_on(step, out, bytes, stream);
    if (cw_driver.device_count == 1) {
        step->op.device = 0;
        step->complete = NULL;
    }
}

static void frees_on(struct cw_op *op, uint64_t address, CUstream stream)
{
    cw_frees(op, CW_MEMORY_POOL,
             CW_KIND_BIT(HOST_POOL) | CW_KIND_BIT(DEVICE) | CW_KIND_BIT(EXTERNAL), address);
    cw_on_stream(op, stream);
}

CW_HOOK(cudaMallocAsync, (void **, out), (size_t, bytes), (cudaStream_t, stream))
{
    allocates_from_current_pool(step, a->out, a->bytes, a->stream);
}

CW_HOOK(cuMemAllocAsync, (CUdeviceptr *, out), (size_t, bytes), (CUstream, stream))
{
    allocates_from_current_pool(step, a->out, a->bytes, a->stream);
}

CW_HOOK(cudaMallocFromPoolAsync, (void **, out), (size_t, bytes), (cudaMemPool_t, pool),
        (cudaStream_t, stream))
{
    cw_needs(op, CW_MEMORY_MEMORY_POOL, CW_ADDRESS(a->pool));
    allocates_on(step, a->out, a->bytes, a->stream);
}

CW_HOOK(cuMemAllocFromPoolAsync, (CUdeviceptr *, out), (size_t, bytes), (CUmemoryPool, pool),
        (CUstream, stream))
{
    cw_needs(op, CW_MEMORY_MEMORY_POOL, CW_ADDRESS(a->pool));
    allocates_on(step, a->out, a->bytes, a->stream);
}

CW_HOOK(cudaFreeAsync, (void *, pointer), (cudaStream_t, stream))
{
    frees_on(op, CW_ADDRESS(a->pointer), a->stream);
}

CW_HOOK(cuMemFreeAsync, (CUdeviceptr, pointer), (CUstream, stream))
{
    frees_on(op, a->pointer, a->stream);
}

CW_HOOK(cuMemPoolCreate, (CUmemoryPool *, out), (const CUmemPoolProps *, properties))
{
    cw_allocates(step, CW_MEMORY_MEMORY_POOL, a->out, 0);
    op->refusal.may_be_probe = true;
}

CW_HOOK(cuMemPoolImportFromShareableHandle, (CUmemoryPool *, out), (void *, handle),
        (CUmemAllocationHandleType, type), (unsigned long long, flags))
{
    cw_allocates(step, CW_MEMORY_MEMORY_POOL, a->out, 0);
    op->alloc.retains = true;
}

CW_HOOK(cudaMemPoolDestroy, (cudaMemPool_t, pool))
{
    cw_frees(op, CW_MEMORY_MEMORY_POOL, 0, CW_ADDRESS(a->pool));
}

CW_HOOK(cuMemPoolDestroy, (CUmemoryPool, pool))
{
    cw_frees(op, CW_MEMORY_MEMORY_POOL, 0, CW_ADDRESS(a->pool));
}
