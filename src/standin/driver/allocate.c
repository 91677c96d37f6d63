// The classic allocations: device, pitched, managed, pinned and registered memory.
#include <sys/mman.h>

#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

static int allocate(enum cw_kind kind, size_t size, unsigned flags, CUdeviceptr *address)
{
    ENTER(NEEDS_NO_CAPTURE);
    struct cw_standin_block *block;
    REQUIRE(address && size);
    *address = 0;
    TRY(cw_block_new(kind, cw_thread.context->device, cw_thread.context, size, &block));
    block->flags = flags;
    *address = block->base;
    return CUDA_SUCCESS;
}

ENTRY(cuMemAlloc_v2, CUdeviceptr *address, size_t size)
{
    return allocate(CW_DEVICE, size, 0, address);
}

ENTRY(cuMemAllocPitch_v2, CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
      unsigned element_size)
{
    size_t padded = cw_round_up(width, CW_SLOT), size;
    REQUIRE(pitch && (element_size == 4 || element_size == 8 || element_size == 16));
    REQUIRE(padded >= width);
    if (__builtin_mul_overflow(padded, height, &size))
        size = SIZE_MAX;
    TRY(allocate(CW_DEVICE, size, 0, address));
    *pitch = padded;
    return CUDA_SUCCESS;
}

ENTRY(cuMemAllocManaged, CUdeviceptr *address, size_t size, unsigned flags)
{
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate(CW_MANAGED, size, flags, address);
}

ENTRY(cuMemHostAlloc, void **host, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    CUdeviceptr address = 0;
    REQUIRE(host && flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    if (size)
        TRY(allocate(CW_PINNED, size,
                     (flags & CU_MEMHOSTALLOC_WRITECOMBINED) | CU_MEMHOSTALLOC_DEVICEMAP,
                     &address));
    *host = (void *)address;
    return CUDA_SUCCESS;
}

ENTRY(cuMemAllocHost_v2, void **host, size_t size)
{
    return cuMemHostAlloc(host, size, 0);
}

static int release(CUdeviceptr address, enum cw_kind kind)
{
    ENTER(NEEDS_OWN_THREAD);
    if (cw_thread.context)
        TRY(cw_context_status(cw_thread.context));
    TRY(cw_capture_forbids_call());
    if (!address)
        return CUDA_SUCCESS;
    struct cw_standin_block *block = cw_live_block_from(address);
    REQUIRE(block &&
            (block->kind == kind || (kind == CW_DEVICE && (block->kind == CW_MANAGED ||
                                                           cw_block_is_stream_ordered(block)))));
    if (block->context) {
        uint64_t id = block->id;
        cw_wait_for_context(block->context);
        block = cw_live_block_from(address); // another thread may have freed it meanwhile
        REQUIRE(block && block->id == id);
    }
    cw_block_free(block);
    return CUDA_SUCCESS;
}

ENTRY(cuMemFree_v2, CUdeviceptr address)
{
    return release(address, CW_DEVICE);
}

ENTRY(cuMemFreeHost, void *host)
{
    return release((CUdeviceptr)host, CW_PINNED);
}

ENTRY(cuMemHostRegister_v2, void *host, size_t size, unsigned flags)
{
    ENTER(NEEDS_NO_CAPTURE);
    size_t into_page = (size_t)host % 4096;
    REQUIRE(host && size && size < (size_t)1 << 47 && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    REQUIRE(!cw_region_at((CUdeviceptr)host));
    // This fails if any of the pages is not mapped.
    REQUIRE(!msync((char *)host - into_page, size + into_page, MS_ASYNC));
    return cw_block_register(host, size, flags | CU_MEMHOSTREGISTER_DEVICEMAP);
}

ENTRY(cuMemHostUnregister, void *host)
{
    ENTER(NEEDS_NO_CAPTURE);
    REQUIRE(host);
    REQUIRE_OR(cw_block_at((CUdeviceptr)host), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    return release((CUdeviceptr)host, CW_REGISTERED);
}

ENTRY(cuMemHostGetDevicePointer_v2, CUdeviceptr *address, void *host, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    const struct cw_standin_block *block = cw_block_at((CUdeviceptr)host);
    REQUIRE(!flags && block && cw_block_is_host(block));
    return ANSWER(address, (CUdeviceptr)host);
}

ENTRY(cuMemHostGetFlags, unsigned *flags, void *host)
{
    ENTER(NEEDS_CONTEXT);
    const struct cw_standin_block *block = cw_block_at((CUdeviceptr)host);
    REQUIRE(block && (cw_block_is_host(block) || cw_block_is_managed(block)));
    return ANSWER(flags, block->flags);
}

ENTRY(cuMemGetInfo_v2, size_t *free_bytes, size_t *total)
{
    ENTER(NEEDS_CONTEXT);
    PUT(free_bytes, cw_device_memory - cw_devices[cw_thread.context->device].used);
    PUT(total, cw_device_memory);
    return CUDA_SUCCESS;
}
