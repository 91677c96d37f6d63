// Questions about a pointer.
#include "standin/driver/memory.h"

static const struct cw_standin_block *visible_block(CUdeviceptr address)
{
    const struct cw_standin_block *block = cw_block_at(address);
    return block && block->live && block->kind != CW_ARRAY_STORE ? block : NULL;
}

static size_t size_of(CUpointer_attribute attribute)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
        return sizeof(int);
    default:
        return sizeof(uint64_t);
    }
}

static uint64_t value_of(CUpointer_attribute attribute, const struct cw_standin_block *block,
                         CUdeviceptr address)
{
    if (!block)
        return attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? (uint64_t)CU_DEVICE_INVALID : 0;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return (uintptr_t)block->context;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return cw_block_is_host(block) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return address;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return cw_block_is_host(block) || cw_block_is_managed(block) ? address : 0;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return block->sync_memops;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        return block->id;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return cw_block_is_managed(block);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return block->device;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return block->kind == CW_DEVICE;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return block->kind == CW_MAPPED ? cw_reservation_of(block)->base : block->base;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return block->kind == CW_MAPPED ? cw_reservation_of(block)->size : block->size;
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return true;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return block->kind == CW_POOLED || block->kind == CW_HOST_POOLED ? (uintptr_t)block->detail
                                                                         : 0;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return block->region ? block->region->store.size : block->size;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return block->region ? block->region->base : block->base;
    default:
        return 0;
    }
}

static int answer(void *data, CUpointer_attribute attribute, const struct cw_standin_block *block,
                  CUdeviceptr address)
{
    REQUIRE(data && attribute >= CU_POINTER_ATTRIBUTE_CONTEXT &&
            attribute <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE);
    uint64_t wide = value_of(attribute, block, address);
    uint32_t narrow = (uint32_t)wide;
    if (size_of(attribute) == sizeof wide)
        memcpy(data, &wide, sizeof wide);
    else
        memcpy(data, &narrow, sizeof narrow);
    return CUDA_SUCCESS;
}

ENTRY(cuPointerGetAttribute, void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER(NEEDS_OWN_THREAD);
    const struct cw_standin_block *block = visible_block(address);
    REQUIRE(block);
    REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || value_of(attribute, block, address));
    return answer(data, attribute, block, address);
}

ENTRY(cuPointerGetAttributes, unsigned count, CUpointer_attribute *attributes, void **data,
      CUdeviceptr address)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(count && attributes && data);
    const struct cw_standin_block *block = visible_block(address);
    for (unsigned i = 0; i < count; i++)
        TRY(answer(data[i], attributes[i], block, address));
    return CUDA_SUCCESS;
}

ENTRY(cuPointerSetAttribute, const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER(NEEDS_OWN_THREAD);
    struct cw_standin_block *block = cw_block_at(address);
    REQUIRE(value && block && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    block->sync_memops = *(const char *)value;
    return CUDA_SUCCESS;
}

ENTRY(cuMemGetAddressRange_v2, CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct cw_standin_block *block = visible_block(address);
    REQUIRE_OR(block, CUDA_ERROR_NOT_FOUND);
    PUT(base, block->base);
    PUT(size, block->size);
    return CUDA_SUCCESS;
}
