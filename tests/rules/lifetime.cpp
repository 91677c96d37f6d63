// Allocations and frees, and what comes after a free.
#include <thread>

#include "cases.h"

ERROR(fill_after_free, "use-after-free", "writes to a block that was freed|by cudaFree")
{
    Dangling<Device> d(2000, bug);
    AT(cudaMemset(d + 100, 0, 100));
}

ERROR(large_block_after_free, "use-after-free", "reads from|33,554,432 bytes")
{
    Dangling<Device> d(32 * MiB, bug);
    AT(cuMemcpyDtoH(host, d.address(20 * MiB), 100));
}

ERROR(rows_after_free, "use-after-free", "was freed")
{
    Dangling<Device> d(4 * KiB, bug);
    Stream s;
    AT(cudaMemcpy2DAsync(d, 512, host, 100, 100, 8, H2D, s));
}

ERROR(pinned_source_after_free, "use-after-free", "reads from a pinned block|by cudaFreeHost")
{
    Device d(KiB);
    Dangling<Pinned> h(KiB, bug);
    AT(cudaMemcpy(d, h, KiB, H2D));
}

ERROR(managed_after_free, "use-after-free", "managed block")
{
    Dangling<Managed> m(KiB, bug);
    AT(cudaMemset(m, 0, KiB));
}

ERROR(advice_after_free, "use-after-free", "is given a managed block")
{
    Dangling<Managed> m(8 * MiB, bug);
#if CUDART_VERSION >= 13000
    AT(cudaMemAdvise(m, MiB, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeDevice, 0}));
#else
    AT(cudaMemAdvise(m, MiB, cudaMemAdviseSetReadMostly, 0));
#endif
}

ERROR(freed_by_another_thread, "use-after-free", "was freed")
{
    Device neighbour(KiB);
    void *d;
    DO(cudaMalloc(&d, KiB));
    if (bug)
        std::thread([d] { DO(cudaFree(d)); }).join();
    AT(cudaMemcpy(d, host, KiB, H2D));
    if (!bug)
        DO(cudaFree(d));
}

QUIET(one_address_for_many_blocks)
{
    for (size_t bytes = 4000; bytes; bytes -= 500) {
        Device small(bytes / 2), large(8000 - bytes);
        DO(cudaMemset(large, 0, 8000 - bytes));
        DO(cudaMemcpy(small, large, bytes / 2, D2D));
    }
}

ERROR(owner_copied, "double-free", "pinned block that is already freed|by cudaFreeHost")
{
    Dangling<Pinned> h(KiB, true);
    AT(cudaFreeHost(bug ? h.p : nullptr));
}

ERROR(freed_by_both_apis, "double-free", "from cudaMallocManaged|by cudaFree")
{
    Dangling<Managed> m(KiB, true);
    AT(cuMemFree(bug ? m.address() : 0));
}

ERROR(unregistered_twice, "double-free", "registered range")
{
    DO(cudaHostRegister(host, 4 * KiB, 0));
    for (int i = 0; i <= bug; i++)
        AT(cudaHostUnregister(host));
}

ERROR(once_registered_then_freed, "invalid-free", "no live pinned block")
{
    DO(cudaHostRegister(host, 4 * KiB, 0));
    DO(cudaHostUnregister(host));
    AT(cudaFreeHost(bug ? host : nullptr));
}

ERROR(advanced_pointer_freed, "invalid-free", "256 bytes inside a block")
{
    void *d;
    DO(cudaMalloc(&d, KiB));
    AT(cudaFree((char *)d + (bug ? 256 : 0)));
}

ERROR(end_pointer_freed, "invalid-free", "the end of a block")
{
    Device neighbour(KiB);
    CUdeviceptr d;
    DO(cuMemAlloc(&d, 1000));
    AT(cuMemFree(d + (bug ? 1000 : 0)));
}

ERROR(address_of_the_pointer_freed, "invalid-free", "address of the pointer")
{
    Device d(KiB);
    AT(cudaFree(bug ? &d.p : nullptr));
}

ERROR(never_registered, "invalid-free", "no live registered range")
{
    if (!bug)
        DO(cudaHostRegister(host + MiB, 4 * KiB, 0));
    AT(cudaHostUnregister(host + MiB));
}

ERROR(device_block_freed_as_pinned, "mismatched-free", "Use cudaFree.")
{
    Device d(KiB);
    AT(cudaFreeHost(bug ? d.p : nullptr));
}

ERROR(registered_range_freed, "mismatched-free", "Use cuMemHostUnregister.")
{
    DO(cuMemHostRegister(host, 4 * KiB, 0));
    if (bug)
        AT(cuMemFreeHost(host));
    DO(cuMemHostUnregister(host));
}

ERROR(pinned_block_unregistered, "mismatched-free", "Use cudaFreeHost.")
{
    Pinned h(KiB);
    if (bug)
        AT(cudaHostUnregister(h));
}

QUIET(either_api_frees_the_others_blocks)
{
    void *p;
    CUdeviceptr address;
    DO(cudaMalloc(&p, KiB));
    DO(cuMemFree((CUdeviceptr)p));
    DO(cuMemAllocManaged(&address, KiB, CU_MEM_ATTACH_GLOBAL));
    DO(cudaFree((void *)address));
    DO(cuMemHostAlloc(&p, KiB, CU_MEMHOSTALLOC_PORTABLE));
    DO(cudaFreeHost(p));
}

QUIET(frees_of_nothing)
{
    TRY(cuMemFree(0));
    TRY(cuMemFreeHost(nullptr));
    TRY(cudaFreeAsync(nullptr, nullptr));
    TRY(cudaFreeMipmappedArray(nullptr));
    TRY(cudaGraphDestroy(nullptr));
    TRY(cudaGraphExecDestroy(nullptr));
}

QUIET(probes_of_all_sorts)
{
    Dangling<Device> d(KiB, true);
    cudaPointerAttributes attributes;
    cudaIpcMemHandle_t handle;
    void *mapped;
    TRY(cudaPointerGetAttributes(&attributes, d));
    TRY(cudaHostGetDevicePointer(&mapped, host, 0));
    TRY(cuMemGetAddressRange(nullptr, nullptr, d.address()));
    TRY(cudaIpcGetMemHandle(&handle, host));
}

ERROR(pointer_passed_by_value, "invalid-pointer", "pointer's address")
{
    void *d = nullptr;
    AT(cudaMalloc(bug ? (void **)d : &d, KiB));
    DO(cudaFree(d));
}

WARNING(registered_twice, "api-failure", "pinned already|8,192 bytes at")
{
    char *second = host + (bug ? 4 : 8) * KiB;
    DO(cudaHostRegister(host, 8 * KiB, 0));
    if (!AT(cudaHostRegister(second, 8 * KiB, 0)))
        DO(cudaHostUnregister(second));
    DO(cudaHostUnregister(host));
}

WARNING(flags_that_are_none, "api-failure", "cudaErrorInvalidValue")
{
    void *m = nullptr;
    AT(cudaMallocManaged(&m, KiB, bug ? 0x40 : cudaMemAttachGlobal));
    DO(cudaFree(m));
}

ERROR(pinned_size_overflowed, "size-overflow", "size of -2,147,483,648")
{
    void *h = nullptr;
    AT(cudaHostAlloc(&h, bug ? INT32_MIN : KiB, 0));
    DO(cudaFreeHost(h));
}

ERROR(volume_too_large_to_count, "size-overflow", "64 bits")
{
    cudaPitchedPtr volume = {};
    size_t side = bug ? 1 << 30 : 16;
    AT(cudaMalloc3D(&volume, {side, side, side}));
    DO(cudaFree(volume.ptr));
}

ERROR(pointer_overwritten, "leak", "2 blocks (6,000 bytes)")
{
    void *d = nullptr;
    for (int i = 0; i < 3; i++) {
        if (!bug)
            DO(cudaFree(d));
        AT(cudaMalloc(&d, 3000));
    }
    DO(cudaFree(d));
}

ERROR(pinned_never_freed, "leak", "1 pinned block (500 bytes)")
{
    void *h;
    AT(cuMemAllocHost(&h, 500));
    if (!bug)
        DO(cuMemFreeHost(h));
}

ERROR(never_unregistered, "leak", "1 registered range")
{
    AT(cudaHostRegister(host + 2 * MiB, 4 * KiB, 0));
    if (!bug)
        DO(cudaHostUnregister(host + 2 * MiB));
}
