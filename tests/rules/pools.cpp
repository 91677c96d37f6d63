// Stream-ordered allocation, and virtual memory.
#include "cases.h"

static char *pooled(size_t bytes, cudaStream_t stream)
{
    void *block = nullptr;
    DO(cudaMallocAsync(&block, bytes, stream));
    return (char *)block;
}

static cudaMemPool_t new_pool()
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t pool = nullptr;
    DO(cudaMemPoolCreate(&pool, &properties));
    return pool;
}

ERROR(copy_past_own_pools_block, "out-of-bounds", "24 bytes past|cudaMallocFromPoolAsync")
{
    Stream s;
    cudaMemPool_t pool = new_pool();
    void *d;
    DO(cudaMallocFromPoolAsync(&d, 1000, pool, s));
    AT(cudaMemcpyAsync(d, host, bug ? 1024 : 1000, H2D, s));
    DO(cudaMemPoolDestroy(pool));
    DO(cudaFreeAsync(d, s));
}

ERROR(used_behind_its_free, "use-after-free", "pool block|by cudaFreeAsync")
{
    Stream s;
    char *neighbour = pooled(KiB, s), *d = pooled(KiB, s);
    if (bug)
        DO(cudaFreeAsync(d, s));
    AT(cudaMemsetAsync(d, 0, KiB, s));
    if (!bug)
        DO(cudaFreeAsync(d, s));
    DO(cudaFreeAsync(neighbour, s));
}

ERROR(plain_block_behind_its_free, "use-after-free", "by cudaFreeAsync")
{
    Stream s;
    Device neighbour(KiB);
    void *d;
    DO(cudaMalloc(&d, KiB));
    if (bug)
        DO(cudaFreeAsync(d, s));
    AT(cudaMemsetAsync(d, 0, KiB, s));
    if (!bug)
        DO(cudaFreeAsync(d, s));
}

ERROR(pool_block_freed_twice, "double-free", "pool block")
{
    Stream s;
    char *d = pooled(KiB, s);
    for (int i = 0; i <= bug; i++)
        AT(cudaFreeAsync(d, s));
}

ERROR(inside_a_pool_block_freed, "invalid-free", "512 bytes inside a pool block")
{
    Stream s;
    AT(cudaFreeAsync(pooled(KiB, s) + (bug ? 512 : 0), s));
}

ERROR(pinned_freed_on_a_stream, "mismatched-free", "Use cudaFreeHost")
{
    Stream s;
    Pinned h(KiB);
    AT(cudaFreeAsync(bug ? h.p : nullptr, s));
}

ERROR(freed_before_allocated, "stream-order", "not ordered after the allocation")
{
    Stream a, b;
    char *d = pooled(KiB, a);
    if (!bug)
        order(a, b);
    AT(cuMemFreeAsync((CUdeviceptr)d, b));
}

ERROR(blocking_copy_before_allocated, "stream-order", "default stream|cudaMallocAsync")
{
    Stream s(bug ? cudaStreamNonBlocking : cudaStreamDefault);
    char *d = pooled(KiB, s);
    AT(cudaMemcpy(d, host, KiB, H2D));
    DO(cudaFreeAsync(d, s));
}

ERROR(one_missing_wait_many_uses, "stream-order", "allocation")
{
    Stream a, b;
    char *d = pooled(KiB, a);
    if (!bug)
        order(a, b);
    AT(cudaMemsetAsync(d, 0, KiB, b));
    DO(cudaMemcpyAsync(d, host, KiB, H2D, b));
    DO(cudaFreeAsync(d, b));
}

ERROR(freed_under_a_reader, "stream-order", "cudaMemcpyAsync reads 1,024 bytes")
{
    Pinned h(KiB);
    Stream a, b;
    char *d = pooled(KiB, a);
    order(a, b);
    if (bug)
        order(b, a);
    DO(cudaMemcpyAsync(h, d, KiB, D2H, b));
    if (!bug)
        order(b, a);
    AT(cudaFreeAsync(d, a));
}

ERROR(plain_free_waits_for_nothing, "stream-order", "waits for nothing")
{
    Stream s;
    char *d = pooled(KiB, s);
    DO(cudaMemsetAsync(d, 0, KiB, s));
    if (!bug)
        DO(cudaStreamSynchronize(s));
    AT(cudaFree(d));
}

QUIET(two_streams_take_turns_with_a_pool)
{
    Stream streams[2];
    for (int i = 0; i < 40; i++) {
        char *d = pooled(64 * KiB, streams[i % 2]);
        DO(cudaMemsetAsync(d, 0, 64 * KiB, streams[i % 2]));
        DO(cudaFreeAsync(d, streams[i % 2]));
    }
}

QUIET(block_outlives_its_stream)
{
    char *d = pooled(KiB, Stream());
    Stream later;
    DO(cudaMemsetAsync(d, 0, KiB, later));
    DO(cudaFreeAsync(d, later));
}

ERROR(pool_block_never_freed, "leak", "1 pool block (700 bytes)")
{
    Stream s;
    void *d;
    AT(cudaMallocAsync(&d, 700, s));
    if (!bug)
        DO(cudaFreeAsync(d, s));
}

constexpr size_t PAGE = 2 * MiB;

static CUmemAllocationProp on_device()
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    return properties;
}

// Two pages of addresses, and one of memory.
struct Range {
    CUdeviceptr at = 0;
    CUmemGenericAllocationHandle memory = 0;
    Range()
    {
        CUmemAllocationProp properties = on_device();
        DO(cuMemAddressReserve(&at, 2 * PAGE, 0, 0, 0));
        DO(cuMemCreate(&memory, PAGE, &properties, 0));
    }
    ~Range()
    {
        DO(cuMemRelease(memory));
        DO(cuMemAddressFree(at, 2 * PAGE));
    }
};

struct Mapping {
    CUdeviceptr at;
    Mapping(const Range &range, int page, bool accessible = true) : at(range.at + page * PAGE)
    {
        CUmemAccessDesc access = {on_device().location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        DO(cuMemMap(at, PAGE, 0, range.memory, 0));
        if (accessible)
            DO(cuMemSetAccess(at, PAGE, &access, 1));
    }
    ~Mapping()
    {
        DO(cudaDeviceSynchronize());
        DO(cuMemUnmap(at, PAGE));
    }
};

ERROR(past_the_mapped_part, "out-of-bounds", "100 bytes past|mapping")
{
    Range range;
    Mapping first(range, 0);
    AT(cuMemcpyHtoD(range.at + PAGE - 100, host, bug ? 200 : 100));
}

ERROR(reserved_but_not_mapped, "invalid-pointer", "nothing is mapped")
{
    Range range;
    Mapping first(range, 0);
    AT(cuMemsetD8(range.at + (bug ? PAGE + KiB : KiB), 0, 100));
}

ERROR(used_after_unmap, "use-after-free", "mapping|by cuMemUnmap")
{
    Range range;
    Mapping first(range, 0);
    CUdeviceptr gone = Mapping(range, 1).at;
    AT(cudaMemcpy(host, (void *)(bug ? gone : first.at), 100, D2H));
}

QUIET(ring_buffer_mapped_twice)
{
    Range range;
    for (int round = 0; round < 2; round++) {
        Mapping first(range, 0), second(range, 1);
        DO(cuMemcpyHtoD(second.at - 100, host, 200));
    }
}

WARNING(access_never_granted, "api-failure", "cuMemSetAccess")
{
    Range range;
    Mapping first(range, 0, !bug);
    AT(cuMemcpyHtoD(range.at, host, 100));
}

WARNING(size_not_rounded_up, "api-failure", "1,000,000 bytes|granularity")
{
    CUmemAllocationProp properties = on_device();
    CUmemGenericAllocationHandle memory;
    if (!AT(cuMemCreate(&memory, bug ? 1000000 : PAGE, &properties, 0)))
        DO(cuMemRelease(memory));
}

WARNING(mapped_over_a_mapping, "api-failure", "Already there")
{
    Range range;
    Mapping first(range, 0);
    if (!AT(cuMemMap(range.at + (bug ? 0 : PAGE), PAGE, 0, range.memory, 0)))
        DO(cuMemUnmap(range.at + PAGE, PAGE));
}

ERROR(mapping_given_to_cudafree, "mismatched-free", "Use cuMemUnmap")
{
    Range range;
    Mapping first(range, 0);
    AT(cudaFree(bug ? (void *)first.at : nullptr));
}

ERROR(half_a_reservation_freed, "invalid-free", "2,097,152 bytes of an address reservation")
{
    CUdeviceptr at;
    DO(cuMemAddressReserve(&at, 2 * PAGE, 0, 0, 0));
    AT(cuMemAddressFree(at, bug ? PAGE : 2 * PAGE));
}

ERROR(reservation_never_freed, "leak", "1 address reservation")
{
    CUdeviceptr at;
    AT(cuMemAddressReserve(&at, PAGE, 0, 0, 0));
    if (!bug)
        DO(cuMemAddressFree(at, PAGE));
}

QUIET(handle_retained_after_its_release)
{
    CUmemAllocationProp properties = on_device();
    CUmemGenericAllocationHandle memory;
    CUdeviceptr at;
    DO(cuMemAddressReserve(&at, PAGE, 0, 0, 0));
    DO(cuMemCreate(&memory, PAGE, &properties, 0));
    DO(cuMemMap(at, PAGE, 0, memory, 0));
    DO(cuMemRelease(memory));
    DO(cuMemRetainAllocationHandle(&memory, (void *)at));
    DO(cuMemUnmap(at, PAGE));
    DO(cuMemRelease(memory));
    DO(cuMemAddressFree(at, PAGE));
}
