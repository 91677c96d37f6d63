// Copies and fills of one run of bytes: bounds, sizes, pointers, directions, overlap and values.
#include <sys/mman.h>

#include "cases.h"

ERROR(download_past_source, "out-of-bounds", "reads 8 bytes past the end of its source|3,000 bytes")
{
    Device d(3000);
    AT(cudaMemcpy(host, d, bug ? 3008 : 3000, D2H));
}

ERROR(sizeof_applied_twice, "out-of-bounds", "writes 1,200 bytes past|exactly 4 times")
{
    Device d(400);
    Stream s;
    AT(cudaMemcpyAsync(d, host, bug ? 1600 : 400, H2D, s));
}

ERROR(last_chunk_not_shortened, "out-of-bounds", "72 bytes past|offset 2,048|leaves 952")
{
    Device d(3000);
    for (size_t at = 0; at < 3000; at += KiB)
        AT(cuMemcpyHtoD(d.address(at), host, bug || at + KiB < 3000 ? KiB : 3000 - at));
}

ERROR(smaller_of_two_blocks, "out-of-bounds", "reads 512 bytes past the end of its source")
{
    Device to(1024), from(512);
    Stream s;
    AT(cuMemcpyDtoDAsync(to.address(), from.address(), bug ? 1024 : 512, s));
}

ERROR(peer_copy_too_long, "out-of-bounds", "writes 1 byte past")
{
    Device to(700), from(1024);
    AT(cudaMemcpyPeer(to, 0, from, 0, bug ? 701 : 700));
}

ERROR(unified_copy_from_pinned, "out-of-bounds", "reads 100 bytes past|pinned block")
{
    Device d(1000);
    Pinned h(900);
    AT(cuMemcpy(d.address(), h.address(), bug ? 1000 : 900));
}

ERROR(host_to_host_into_pinned, "out-of-bounds", "writes 4 bytes past")
{
    Pinned h(60);
    AT(cudaMemcpy(h, host, bug ? 64 : 60, H2H));
}

ERROR(past_registered_range, "out-of-bounds", "4,096 bytes past|registered range")
{
    Device d(16 * KiB);
    DO(cudaHostRegister(host, 8 * KiB, 0));
    AT(cudaMemcpy(d, host, bug ? 12 * KiB : 8 * KiB, H2D));
    DO(cudaHostUnregister(host));
}

ERROR(words_counted_in_bytes, "out-of-bounds", "writes 3,072 bytes past")
{
    Device d(1024);
    AT(cuMemsetD32(d.address(), 7, bug ? 1024 : 256));
}

ERROR(halfwords_past_managed, "out-of-bounds", "writes 2 bytes past|managed block")
{
    Managed m(1000);
    Stream s;
    AT(cuMemsetD16Async(m.address(), 7, bug ? 501 : 500, s));
}

ERROR(starts_at_the_end, "out-of-bounds", "starts at the end of a block|offset 1,000")
{
    Device d(1000);
    AT(cudaMemcpy(host, d + (bug ? 1000 : 996), 4, D2H));
}

ERROR(starts_before_the_block, "out-of-bounds", "starts 16 bytes before a block")
{
    Device first(100), d(1000);
    AT(cudaMemset(d - (bug ? 16 : 0), 0, 1000));
}

ERROR(starts_past_pinned, "out-of-bounds", "starts 2,000 bytes past the end of a pinned block")
{
    Device d(100);
    Pinned h(2000);
    AT(cudaMemcpy(h + (bug ? 4000 : 1000), d, 100, D2H));
}

ERROR(prefetch_past_managed, "out-of-bounds", "past the end of its managed block")
{
    Managed m(4 * MiB);
    size_t bytes = bug ? 64 * MiB : 4 * MiB;
#if CUDART_VERSION >= 13000
    AT(cudaMemPrefetchAsync(m, bytes, {cudaMemLocationTypeDevice, 0}, 0));
#else
    AT(cudaMemPrefetchAsync(m, bytes, 0));
#endif
}

QUIET(every_byte_of_odd_sizes)
{
    for (size_t bytes : {1, 511, 513, 4097}) {
        Device d(bytes);
        Pinned h(bytes);
        DO(cudaMemset(d, 0, bytes));
        DO(cudaMemcpy(h + bytes - 1, d + bytes - 1, 1, D2H));
        DO(cudaMemcpy(d + bytes, h + bytes, 0, H2D));
    }
}

ERROR(null_destination, "invalid-pointer", "destination of cudaMemcpy is a null pointer")
{
    Device d(64);
    AT(cudaMemcpy(bug ? nullptr : d.p, host, 64, H2D));
}

ERROR(member_of_null, "invalid-pointer", "null pointer plus 48")
{
    Device d(64);
    AT(cuMemsetD8(bug ? 48 : d.address(48), 0, 16));
}

ERROR(fill_of_host_memory, "invalid-pointer", "ordinary host memory")
{
    Device d(64);
    AT(cudaMemset(bug ? host : d.p, 0, 64));
}

ERROR(uninitialised_pointer, "invalid-pointer", "0x123456789000|neither")
{
    Device d(64);
    AT(cudaMemcpy(host, bug ? (char *)0x123456789000 : d.p, 64, D2H));
}

ERROR(misaligned_words, "invalid-pointer", "multiple")
{
    Device d(64);
    AT(cuMemsetD32(d.address(bug ? 2 : 4), 0, 4));
}

ERROR(array_filled_as_memory, "invalid-pointer", "handle of an array")
{
    Device d(64);
    Array array({16, 1, 0});
    AT(cudaMemset(bug ? (char *)array.handle : d.p, 0, 64));
}

ERROR(address_of_the_pointer, "wrong-direction", "destination is ordinary host memory")
{
    Device d(8);
    AT(cudaMemcpy(bug ? (char *)&d.p : d.p, host, 8, H2D));
}

ERROR(arguments_swapped, "wrong-direction", "from device to host|source")
{
    Device d(256);
    Stream s;
    AT(cudaMemcpyAsync(bug ? d.p : host, bug ? host : d.p, 256, D2H, s));
}

ERROR(driver_download_of_host_memory, "wrong-direction", "source is ordinary host memory")
{
    Device d(256);
    AT(cuMemcpyDtoH(host, bug ? (CUdeviceptr)(host + KiB) : d.address(), 256));
}

WARNING(device_source_called_host, "wrong-direction", "source is device memory")
{
    Device to(256), from(256);
    AT(cudaMemcpy(to, from, 256, bug ? H2D : D2D));
}

ERROR(kind_that_is_none, "wrong-direction", "no cudaMemcpyKind")
{
    Device d(256);
    AT(cudaMemcpy(d, host, 256, bug ? (cudaMemcpyKind)7 : H2D));
}

QUIET(pinned_and_managed_on_either_side)
{
    Pinned h(256);
    Managed m(256);
    for (cudaMemcpyKind kind : {H2H, H2D, D2H, D2D, ANY}) {
        DO(cudaMemcpy(h, m, 256, kind));
        DO(cudaMemcpy(m, h, 256, kind));
    }
    DO(cudaMemset(h, 0, 256));
}

QUIET(registered_memory_through_its_device_pointer)
{
    Device d(4 * KiB);
    void *mapped = nullptr;
    DO(cudaHostRegister(host + 100, 4 * KiB, cudaHostRegisterMapped));
    DO(cudaHostGetDevicePointer(&mapped, host + 100, 0));
    DO(cudaMemcpy(d, mapped, 4 * KiB, D2D));
    DO(cudaHostUnregister(host + 100));
    DO(cudaMemcpy(host + 100, d, 4 * KiB, D2H));
}

QUIET(host_takes_over_a_pinned_address)
{
    Device d(8 * MiB);
    void *former = Pinned(8 * MiB).p;
    void *fresh = mmap(former, 8 * MiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    DO(cudaMemcpy(fresh, d, 8 * MiB, D2H));
    munmap(fresh, 8 * MiB);
}

ERROR(insert_at_the_front, "overlapping-copy", "starts 4 bytes after its source")
{
    Device d(8 * KiB);
    AT(cuMemcpyDtoD(d.address(bug ? 4 : 4 * KiB), d.address(), 4 * KiB));
}

ERROR(one_shared_byte_on_the_host, "overlapping-copy", "99 bytes before")
{
    Pinned h(200);
    AT(cudaMemcpy(h, h + (bug ? 99 : 100), 100, H2H));
}

QUIET(copy_onto_itself)
{
    Device d(KiB);
    DO(cudaMemcpy(d, d, KiB, D2D));
}

WARNING(int_max_as_fill, "memset-value", "2147483647|0xff|will read -1")
{
    Device d(KiB);
    Stream s;
    AT(cudaMemsetAsync(d, bug ? 0x7fffffff : 0x7f7f7f7f, KiB, s));
}

WARNING(size_and_value_swapped, "memset-value", "1024|swapped")
{
    Device d(KiB);
    AT(cudaMemset(d, bug ? KiB : 0, bug ? 0 : KiB));
}

QUIET(fill_values_that_mean_a_byte)
{
    Device d(KiB);
    for (int value : {-128, -1, 0, 255, 0x3f3f3f3f, (int)0xcdcdcdcd})
        DO(cudaMemset(d, value, KiB));
    DO(cuMemsetD32(d.address(), 0xdeadbeef, KiB / 4));
}

WARNING(peer_that_does_not_exist, "api-failure", "cudaErrorInvalidDevice")
{
    Device to(64), from(64);
    AT(cudaMemcpyPeer(to, bug ? 99 : 0, from, 0, 64));
}

ERROR(batch_item_too_long, "out-of-bounds", "writes 44 bytes past|index 1 of the batch")
{
    Device first(256), second(256);
    Pinned h(KiB);
    Stream s;
    void *to[] = {first, second}, *from[] = {h, h};
    size_t sizes[] = {256, bug ? 300U : 256U}, start = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream, {}, {}, 0};
#if CUDART_VERSION >= 13000
    AT(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, s));
#else
    size_t failed;
    AT(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, &failed, s));
#endif
}
