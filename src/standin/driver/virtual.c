// Virtual memory management: reservations, physical allocations and mappings.
#include <fcntl.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "standin/driver/memory.h"

enum {
    HOST = CW_MAX_DEVICES
};

struct physical {
    struct cw_object object;
    CUmemAllocationProp properties;
    struct cw_store store;
    size_t references, mappings, charge;
};

struct mapping {
    struct physical *physical;
    struct cw_reservation *reservation;
    uint8_t access[HOST + 1];
};

static void *reservations;

static int by_range(const void *left, const void *right)
{
    const struct cw_reservation *a = left, *b = right;
    return a->base + a->size <= b->base ? -1 : b->base + b->size <= a->base;
}

static struct cw_reservation *reservation_at(CUdeviceptr address)
{
    void *found =
        tfind(&(struct cw_reservation){.base = address, .size = 1}, &reservations, by_range);
    return found ? *(struct cw_reservation **)found : NULL;
}

ENTRY(cuMemAddressReserve, CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
      unsigned long long flags)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(address && size && size % CW_GRANULE == 0 && !(alignment & (alignment - 1)) && !flags);
    CUdeviceptr base = cw_reserve(size, alignment > CW_GRANULE ? alignment : CW_GRANULE, hint);
    ALLOCATED(base);
    struct cw_reservation *reservation = malloc(sizeof *reservation);
    if (reservation) {
        *reservation = (struct cw_reservation){.base = base, .size = size};
        if (tsearch(reservation, &reservations, by_range))
            return ANSWER(address, base);
    }
    free(reservation);
    munmap((void *)base, size);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

ENTRY(cuMemAddressFree, CUdeviceptr address, size_t size)
{
    ENTER(NEEDS_OWN_THREAD);
    struct cw_reservation *reservation = reservation_at(address);
    REQUIRE(reservation && reservation->base == address && reservation->size == size &&
            !reservation->mappings);
    tdelete(reservation, &reservations, by_range);
    free(reservation);
    munmap((void *)address, size);
    return CUDA_SUCCESS;
}

static bool is_host(const struct physical *physical)
{
    return physical->properties.location.type != CU_MEM_LOCATION_TYPE_DEVICE;
}

static void end_if_unused(struct physical *physical)
{
    if (physical->references || physical->mappings)
        return;
    if (physical->charge)
        cw_devices[physical->properties.location.id].used -= physical->charge;
    cw_store_close(&physical->store);
    cw_object_delete(physical);
}

static int new_physical(const CUmemAllocationProp *properties, struct cw_store store, size_t charge,
                        CUmemGenericAllocationHandle *handle)
{
    struct physical *physical = cw_object_new(sizeof *physical, CW_PHYSICAL, NULL, NULL);
    if (!physical) {
        cw_store_close(&store);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    physical->properties = *properties;
    physical->store = store;
    // The host reads its own kind through the mapped address, which takes a file.
    if (is_host(physical) ? !cw_store_share(&physical->store)
                          : cw_charge(properties->location.id, charge)) {
        end_if_unused(physical);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    physical->charge = is_host(physical) ? 0 : charge;
    physical->references = 1;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

ENTRY(cuMemCreate, CUmemGenericAllocationHandle *handle, size_t size,
      const CUmemAllocationProp *properties, unsigned long long flags)
{
    ENTER(NEEDS_OWN_THREAD);
    struct cw_store store;
    REQUIRE(handle && size && size % CW_GRANULE == 0 && !flags && properties &&
            properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    TRY(cw_check_location(properties->location));
    ALLOCATED(size <= cw_device_memory && cw_store_open(&store, size));
    return new_physical(properties, store, size, handle);
}

static struct physical *physical_of(CUmemGenericAllocationHandle handle)
{
    struct physical *physical = (void *)handle;
    return cw_is(physical, CW_PHYSICAL) && physical->references ? physical : NULL;
}

ENTRY(cuMemRelease, CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_OWN_THREAD);
    struct physical *physical = physical_of(handle);
    REQUIRE(physical);
    physical->references--;
    end_if_unused(physical);
    return CUDA_SUCCESS;
}

ENTRY(cuMemMap, CUdeviceptr address, size_t size, size_t offset,
      CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    ENTER(NEEDS_OWN_THREAD);
    struct physical *physical = physical_of(handle);
    struct cw_reservation *reservation = reservation_at(address);
    REQUIRE(physical && reservation && size && (address | size) % CW_GRANULE == 0 && !flags);
    REQUIRE(size <= reservation->base + reservation->size - address);
    REQUIRE_OR(!offset && size == physical->store.size, CUDA_ERROR_NOT_SUPPORTED);
    for (size_t at = 0; at < size; at += CW_GRANULE)
        REQUIRE(!cw_region_at(address + at));
    struct mapping *mapping = calloc(1, sizeof *mapping);
    struct cw_standin_block *block = mapping ? cw_heap_adopt(address, physical->store) : NULL;
    if (!block) {
        free(mapping);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *mapping = (struct mapping){.physical = physical, .reservation = reservation};
    cw_block_begin(block, CW_MAPPED, is_host(physical) ? 0 : physical->properties.location.id,
                   NULL);
    block->detail = mapping;
    physical->mappings++;
    reservation->mappings++;
    return CUDA_SUCCESS;
}

const struct cw_reservation *cw_reservation_of(const struct cw_standin_block *block)
{
    return ((const struct mapping *)block->detail)->reservation;
}

bool cw_mapping_is_host(const struct cw_standin_block *block)
{
    return is_host(((const struct mapping *)block->detail)->physical);
}

bool cw_mapping_allows(const struct cw_standin_block *block, CUmemAccess_flags wanted)
{
    const struct mapping *mapping = block->detail;
    for (size_t i = 0; i < COUNT(mapping->access); i++)
        if ((mapping->access[i] & wanted) == wanted)
            return true;
    return false;
}

void cw_mapping_ended(struct cw_standin_block *block)
{
    struct mapping *mapping = block->detail;
    if (mapping->access[HOST])
        (void)mmap((void *)block->base, block->size, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
    mapping->reservation->mappings--;
    mapping->physical->mappings--;
    end_if_unused(mapping->physical);
    free(mapping);
}

static struct cw_standin_block *mapping_at(CUdeviceptr address)
{
    struct cw_standin_block *block = cw_block_at(address);
    return block && block->kind == CW_MAPPED ? block : NULL;
}

// Whether the range is made of whole mappings.
static bool is_whole(CUdeviceptr address, size_t size, bool allow_holes)
{
    if (!size || (address | size) % CW_GRANULE || address + size < address)
        return false;
    for (CUdeviceptr at = address; at < address + size;) {
        const struct cw_standin_block *block = mapping_at(at);
        if (block ? block->base != at || block->size > address + size - at
                  : !allow_holes || !reservation_at(at))
            return false;
        at += block ? block->size : CW_GRANULE;
    }
    return true;
}

ENTRY(cuMemUnmap, CUdeviceptr address, size_t size)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(is_whole(address, size, true));
    for (CUdeviceptr at = address; at < address + size; at += CW_GRANULE)
        if (mapping_at(at))
            cw_block_free(mapping_at(at));
    return CUDA_SUCCESS;
}

static int grant(const struct cw_standin_block *block, CUmemAccessDesc access)
{
    struct mapping *mapping = block->detail;
    REQUIRE(!cw_check_location(access.location));
    REQUIRE(access.flags <= CU_MEM_ACCESS_FLAGS_PROT_READ ||
            access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    if (access.location.type == CU_MEM_LOCATION_TYPE_DEVICE) {
        mapping->access[access.location.id] = access.flags;
        return CUDA_SUCCESS;
    }
    REQUIRE_OR(is_host(mapping->physical), CUDA_ERROR_NOT_SUPPORTED);
    int protection = (access.flags ? PROT_READ : 0) |
                     (access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? PROT_WRITE : 0);
    ALLOCATED(mmap((void *)block->base, block->size, protection, MAP_SHARED | MAP_FIXED,
                   mapping->physical->store.file, 0) != MAP_FAILED);
    mapping->access[HOST] = access.flags;
    return CUDA_SUCCESS;
}

ENTRY(cuMemSetAccess, CUdeviceptr address, size_t size, const CUmemAccessDesc *grants, size_t count)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(grants && count && is_whole(address, size, false));
    for (CUdeviceptr at = address; at < address + size; at += mapping_at(at)->size)
        for (size_t i = 0; i < count; i++)
            TRY(grant(mapping_at(at), grants[i]));
    return CUDA_SUCCESS;
}

ENTRY(cuMemGetAccess, unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(location && mapping_at(address));
    TRY(cw_check_location(*location));
    const struct mapping *mapping = mapping_at(address)->detail;
    return ANSWER(
        flags,
        mapping->access[location->type == CU_MEM_LOCATION_TYPE_DEVICE ? location->id : HOST]);
}

ENTRY(cuMemRetainAllocationHandle, CUmemGenericAllocationHandle *handle, void *address)
{
    ENTER(NEEDS_OWN_THREAD);
    const struct cw_standin_block *block = mapping_at((CUdeviceptr)address);
    REQUIRE(handle && block);
    struct physical *physical = ((struct mapping *)block->detail)->physical;
    physical->references++;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

ENTRY(cuMemGetAllocationGranularity, size_t *granularity, const CUmemAllocationProp *properties,
      CUmemAllocationGranularity_flags option)
{
    TRY(cw_driver_status());
    REQUIRE(properties && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    return ANSWER(granularity, CW_GRANULE);
}

ENTRY(cuMemGetAllocationPropertiesFromHandle, CUmemAllocationProp *properties,
      CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_OWN_THREAD);
    const struct physical *physical = physical_of(handle);
    REQUIRE(physical);
    return ANSWER(properties, physical->properties);
}

// An exported file holds the allocation's bytes, followed by its properties.
ENTRY(cuMemExportToShareableHandle, void *shareable, CUmemGenericAllocationHandle handle,
      CUmemAllocationHandleType type, unsigned long long flags)
{
    ENTER(NEEDS_OWN_THREAD);
    struct physical *physical = physical_of(handle);
    REQUIRE(shareable && physical && !flags && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            physical->properties.requestedHandleTypes & type);
    ALLOCATED(cw_store_share(&physical->store));
    ALLOCATED(pwrite(physical->store.file, &physical->properties, sizeof physical->properties,
                     (off_t)physical->store.size) > 0);
    *(int *)shareable = dup(physical->store.file);
    return *(int *)shareable < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

ENTRY(cuMemImportFromShareableHandle, CUmemGenericAllocationHandle *handle, void *shareable,
      CUmemAllocationHandleType type)
{
    ENTER(NEEDS_OWN_THREAD);
    CUmemAllocationProp properties;
    struct stat status;
    struct cw_store store;
    int file = (int)(intptr_t)shareable;
    REQUIRE(handle && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !fstat(file, &status));
    size_t size = status.st_size / CW_GRANULE * CW_GRANULE;
    REQUIRE(size && pread(file, &properties, sizeof properties, (off_t)size) == sizeof properties);
    TRY(cw_check_location(properties.location));
    ALLOCATED(cw_store_attach(&store, fcntl(file, F_DUPFD_CLOEXEC, 0), size));
    return new_physical(&properties, store, 0, handle);
}
