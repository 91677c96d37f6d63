// Advice and prefetches for managed memory. Nothing moves; what was asked is kept for each block.
#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

struct advice {
    bool read_mostly;
    CUmemLocation preferred, prefetched;
    uint64_t accessed_by; // bit 0 is the host, and bit N + 1 device N
};

static int advice_for(CUdeviceptr address, size_t size, struct advice **advice)
{
    struct cw_standin_block *block = cw_block_at(address);
    REQUIRE(block && cw_block_is_managed(block) && size &&
            size <= block->base + block->size - address);
    if (!block->detail)
        block->detail = calloc(1, sizeof **advice);
    *advice = block->detail;
    ALLOCATED(*advice);
    return CUDA_SUCCESS;
}

static CUmemLocation location_of(CUdevice device)
{
    return device == CU_DEVICE_CPU
               ? (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST, .id = 0}
               : (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}

static CUdevice device_of(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id
           : location.type                              ? CU_DEVICE_CPU
                                                        : CU_DEVICE_INVALID;
}

ENTRY(cuMemAdvise_v2, CUdeviceptr address, size_t size, CUmem_advise what, CUmemLocation location)
{
    ENTER(NEEDS_CONTEXT);
    struct advice *advice;
    TRY(advice_for(address, size, &advice));
    REQUIRE(what >= CU_MEM_ADVISE_SET_READ_MOSTLY && what <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    if (what <= CU_MEM_ADVISE_UNSET_READ_MOSTLY) {
        advice->read_mostly = what == CU_MEM_ADVISE_SET_READ_MOSTLY;
    } else if (what == CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION) {
        advice->preferred = (CUmemLocation){0};
    } else {
        REQUIRE(!cw_check_location(location));
        uint64_t bit = 1ULL << (device_of(location) + 1);
        if (what == CU_MEM_ADVISE_SET_PREFERRED_LOCATION)
            advice->preferred = location;
        else
            advice->accessed_by = what == CU_MEM_ADVISE_SET_ACCESSED_BY
                                      ? advice->accessed_by | bit
                                      : advice->accessed_by & ~bit;
    }
    return CUDA_SUCCESS;
}

OLD_ENTRY(cuMemAdvise, CUdeviceptr address, size_t size, CUmem_advise what, CUdevice device)
{
    return cuMemAdvise_v2(address, size, what, location_of(device));
}

static int check_stream(CUstream stream)
{
    TRY(cw_stream_for_work(stream, &stream));
    return cw_capture_forbids_stream(stream);
}

static int prefetch(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                    CUstream stream)
{
    struct advice *advice;
    TRY(check_stream(stream));
    REQUIRE(!flags);
    TRY(cw_check_location(location));
    TRY(advice_for(address, size, &advice));
    advice->prefetched = location;
    return CUDA_SUCCESS;
}

static int discard(const CUdeviceptr *addresses, const size_t *sizes, size_t count,
                   unsigned long long flags, CUstream stream)
{
    struct advice *advice;
    TRY(check_stream(stream));
    REQUIRE(addresses && sizes && count && !flags);
    for (size_t i = 0; i < count; i++)
        TRY(advice_for(addresses[i], sizes[i], &advice));
    return CUDA_SUCCESS;
}

static int prefetch_batch(const CUdeviceptr *addresses, const size_t *sizes, size_t count,
                          const CUmemLocation *locations, const size_t *starts,
                          size_t location_count, unsigned long long flags, CUstream stream)
{
    TRY(discard(addresses, sizes, count, flags, stream));
    REQUIRE(locations && starts && location_count && !starts[0]);
    for (size_t i = 0, k = 0; i < count; i++) {
        k += k + 1 < location_count && starts[k + 1] == i;
        TRY(prefetch(addresses[i], sizes[i], locations[k], 0, stream));
    }
    return CUDA_SUCCESS;
}

static int attach(CUstream stream, CUdeviceptr address, size_t size, unsigned flags)
{
    TRY(check_stream(stream));
    const struct cw_standin_block *block = cw_live_block_from(address);
    REQUIRE(block && cw_block_is_managed(block) && (!size || size == block->size));
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
            (flags == CU_MEM_ATTACH_SINGLE && (stream || cw_thread.per_thread_stream)));
    return CUDA_SUCCESS;
}

#define BATCH_PARAMETERS                                                               \
    (CUdeviceptr * addresses, size_t * sizes, size_t count, CUmemLocation * locations, \
     size_t * starts, size_t location_count, unsigned long long flags, CUstream stream)
PTSZ(cuMemPrefetchBatchAsync, BATCH_PARAMETERS,
     prefetch_batch(addresses, sizes, count, locations, starts, location_count, flags, stream))
PTSZ(cuMemDiscardAndPrefetchBatchAsync, BATCH_PARAMETERS,
     prefetch_batch(addresses, sizes, count, locations, starts, location_count, flags, stream))
PTSZ(cuMemDiscardBatchAsync,
     (CUdeviceptr * addresses, size_t *sizes, size_t count, unsigned long long flags,
      CUstream stream),
     discard(addresses, sizes, count, flags, stream))
PTSZ(cuMemPrefetchAsync_v2,
     (CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags, CUstream stream),
     prefetch(address, size, location, flags, stream))
OLD_PTSZ(cuMemPrefetchAsync, (CUdeviceptr address, size_t size, CUdevice device, CUstream stream),
         prefetch(address, size, location_of(device), 0, stream))
PTSZ(cuStreamAttachMemAsync, (CUstream stream, CUdeviceptr address, size_t size, unsigned flags),
     attach(stream, address, size, flags))

ENTRY(cuMemRangeGetAttribute, void *data, size_t data_size, CUmem_range_attribute attribute,
      CUdeviceptr address, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    struct advice *advice;
    TRY(advice_for(address, size, &advice));
    int *values = data;
    REQUIRE(values && data_size && data_size % sizeof(int) == 0);
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
        uint64_t rest = advice->accessed_by;
        for (size_t i = 0; i < data_size / sizeof(int); i++, rest &= rest - 1)
            values[i] = rest ? __builtin_ctzll(rest) - 1 : CU_DEVICE_INVALID;
        return CUDA_SUCCESS;
    }
    const int answers[] = {
        [CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY] = advice->read_mostly,
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION] = device_of(advice->preferred),
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE] = advice->preferred.type,
        [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID] = advice->preferred.id,
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION] = device_of(advice->prefetched),
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE] = advice->prefetched.type,
        [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID] = advice->prefetched.id,
    };
    REQUIRE(data_size == sizeof(int) && attribute && attribute < COUNT(answers));
    *values = answers[attribute];
    return CUDA_SUCCESS;
}

ENTRY(cuMemRangeGetAttributes, void **data, size_t *data_sizes, CUmem_range_attribute *attributes,
      size_t count, CUdeviceptr address, size_t size)
{
    REQUIRE(data && data_sizes && attributes && count);
    for (size_t i = 0; i < count; i++)
        TRY(cuMemRangeGetAttribute(data[i], data_sizes[i], attributes[i], address, size));
    return CUDA_SUCCESS;
}
