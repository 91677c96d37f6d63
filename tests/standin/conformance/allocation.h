// Allocating, freeing and asking about memory.
#pragma once

FIRST_GROUP(device_memory)
{
    char *a = device(1000), *b = device(4096), *c = device(1);
    cudaPitchedPtr volume;
    S(b - a);
    S(c - b);
    S(at(a) % 512);
    S(cudaFree(b));
    S(device(4096) == b);
    S(cudaMalloc((void **)nullptr, 16));
    S(cudaMalloc((void **)nullptr, 0));
    S(p = a, cudaMalloc(&p, 0));
    S(p == nullptr);
    S(p = a, cudaMalloc(&p, MiB * MiB));
    S(p == nullptr);
    S(cudaMalloc(&p, SIZE_MAX));
    S(cudaPeekAtLastError());
    S(cudaMalloc(&p, 16));
    S(cudaGetLastError());
    S(cudaGetLastError());
    S(cuMemAlloc(&address, 0));
    S(cuMemAlloc(nullptr, 16));
    S(cudaGetLastError());
    S(cudaMallocPitch(&p, &pitch, 100, 50));
    S(pitch);
    S(cuMemGetAddressRange(&address, &size, at(p) + 600));
    S(size);
    S(cudaMallocPitch(&p, &pitch, 513, 1));
    S(pitch);
    S(cudaMallocPitch(&p, &pitch, 0, 50));
    S(pitch);
    S(cudaMallocPitch(&p, &pitch, 50, 0));
    S(pitch);
    S(cudaMallocPitch(&p, nullptr, 50, 50));
    S(cudaMallocPitch(&p, &pitch, SIZE_MAX, 2));
    S(cudaMallocPitch(&p, &pitch, 512, SIZE_MAX));
    S(cudaMallocPitch(&p, &pitch, MiB, MiB));
    S(cuMemAllocPitch(&address, &pitch, 100, 4, 3));
    S(cuMemAllocPitch(&address, &pitch, 0, 4, 4));
    S(cuMemAllocPitch(&address, &pitch, 100, 4, 16));
    S(cudaMalloc3D(&volume, {100, 5, 3}));
    S(volume.pitch);
    S(volume.xsize);
    S(volume.ysize);
    S(cudaMalloc3D(&volume, {100, 5, 0}));
    S(volume.ptr == nullptr);
    S(cudaMalloc3D(nullptr, {1, 1, 1}));
    S(cudaFree(nullptr));
    S(cuMemFree(0));
    S(cudaFree(a + 8));
    S(cudaFree(host));
    S(cudaFreeHost(a));
    S(cudaFree(a));
    S(cudaFree(a));
    S(cuMemFree(at(a)));
    S(cudaMemGetInfo(nullptr, nullptr));
    S(cudaMemGetInfo(&size, &pitch));
    S(size < pitch);
}

GROUP(host_memory)
{
    char *h = pinned(1000), *d = device(1000), *m = managed(1000);
    S(pinned(100) - h);
    S(cudaMallocHost(&p, 0));
    S(p == nullptr);
    S(cuMemAllocHost(&v, 0));
    S(cuMemHostAlloc(&v, 0, 0));
    S(cudaMallocHost((void **)nullptr, 16));
    S(cudaHostAlloc(&p, 16, 64));
    S(cudaMallocHost(&p, SIZE_MAX));
    S(cudaHostGetFlags(&flags, h));
    S(flags);
    S(cudaHostAlloc(&p, 16, cudaHostAllocPortable));
    S(cudaHostGetFlags(&flags, p + 4));
    S(flags);
    S(cudaHostGetFlags(&flags, host));
    S(cudaHostGetFlags(&flags, d));
    S(cudaHostGetFlags(&flags, m));
    S(cudaHostGetDevicePointer(&v, h + 8, 0));
    S(v == h + 8);
    S(cudaHostGetDevicePointer(&v, h, 1));
    S(cudaHostGetDevicePointer(&v, host, 0));
    S(cudaHostGetDevicePointer(&v, d, 0));
    S(cudaHostGetDevicePointer(&v, m, 0));
    S(cudaFree(h));
    S(cudaFreeHost(h + 8));
    S(cudaFreeHost(host));
    S(cudaFreeHost(m));
    S(cudaHostUnregister(h));
    S(cudaHostRegister(h, 1000, 0));
    S(cudaHostRegister(d, 1000, 0));
    S(cudaHostRegister(m, 1000, 0));
    S(cudaFreeHost(h));
    S(cudaFreeHost(h));
    S(cudaFreeHost(nullptr));
    S(cuMemFreeHost(nullptr));
    S(cudaHostRegister(nullptr, 16, 0));
    S(cudaHostRegister(host, 0, 0));
    S(cudaHostRegister(host, 16, 64));
    S(cudaHostRegister((void *)0x10000, 4096, 0));
    S(cudaHostRegister(host + 100, 1000, 0));
    S(cudaHostRegister(host + 100, 1000, 0));
    S(cudaHostRegister(host + 600, 1000, 0));
    S(cudaHostRegister(host + 1100, 1000, 0));
    S(cudaHostGetFlags(&flags, host + 100));
    S(flags);
    S(type_of(host + 100));
    S(type_of(host + 99));
    S(cudaMemcpy(d, host + 600, 1000, H2D));
    S(cudaMemcpy(d, host, 1000, H2D));
    S(cudaMemset(host + 100, 0, 1000));
    S(cudaFreeHost(host + 100));
    S(cudaFree(host + 100));
    S(cudaHostUnregister(host + 104));
    S(cudaHostUnregister(other));
    S(cudaHostUnregister(nullptr));
    S(cudaHostUnregister(d));
    S(cudaHostUnregister(host + 100));
    S(cudaHostUnregister(host + 100));
}

static int range_attribute(cudaMemRangeAttribute attribute, const void *start, size_t count)
{
    int value;
    return cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, count) ? -9 : value;
}

GROUP(managed_memory)
{
    char *m = managed(MiB), *d = device(4096);
    cudaStream_t s = stream();
    const cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0}, cpu = {cudaMemLocationTypeHost, 0},
                          absent = {cudaMemLocationTypeDevice, 40}, nowhere = {};
    S(cudaMallocManaged(&p, 0));
    S(cudaMallocManaged(&p, 16, 0));
    S(cudaMallocManaged(&p, 16, cudaMemAttachHost));
    S(cuMemAllocManaged(&address, 0, 1));
    S(cudaMallocManaged(&p, SIZE_MAX));
    S(cudaMemset(m, 3, MiB));
    S(cudaDeviceSynchronize());
    S(m[77]);
    S(range_attribute(cudaMemRangeAttributeReadMostly, m, MiB));
    S(cudaMemAdvise(m, MiB, cudaMemAdviseSetReadMostly, gpu));
    S(range_attribute(cudaMemRangeAttributeReadMostly, m, MiB));
    S(range_attribute(cudaMemRangeAttributePreferredLocation, m, MiB));
    S(cudaMemAdvise(m, MiB, cudaMemAdviseSetPreferredLocation, cpu));
    S(range_attribute(cudaMemRangeAttributePreferredLocation, m, MiB));
    S(cudaMemAdvise(m, MiB, cudaMemAdviseSetAccessedBy, gpu));
    S(range_attribute(cudaMemRangeAttributeAccessedBy, m, MiB));
    S(cudaMemAdvise(m, MiB + 1, cudaMemAdviseSetReadMostly, gpu));
    S(cudaMemAdvise(m, 0, cudaMemAdviseSetReadMostly, gpu));
    S(cudaMemAdvise(d, 16, cudaMemAdviseSetReadMostly, gpu));
    S(cudaMemAdvise(m, 16, (cudaMemoryAdvise)99, gpu));
    S(cudaMemAdvise(m, 16, cudaMemAdviseSetPreferredLocation, absent));
    S(cudaMemPrefetchAsync(m, MiB, gpu, 0, s));
    S(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, m, MiB));
    S(cudaMemPrefetchAsync(m, MiB, cpu, 0, s));
    S(cudaMemPrefetchAsync(m + 1, MiB, gpu, 0, s));
    S(cudaMemPrefetchAsync(m, 0, gpu, 0, s));
    S(cudaMemPrefetchAsync(d, 16, gpu, 0, s));
    S(cudaMemPrefetchAsync(m, 16, absent, 0, s));
    S(cudaMemPrefetchAsync(m, 16, nowhere, 0, s));
    S(cudaMemPrefetchAsync(m, 16, gpu, 1, s));
    S(range_attribute(cudaMemRangeAttributeReadMostly, d, 16));
    S(cudaStreamAttachMemAsync(s, m));
    S(cudaStreamAttachMemAsync(s, d));
    S(cudaStreamAttachMemAsync(s, m + 8));
    S(cudaStreamAttachMemAsync(nullptr, m));
    S(cudaStreamAttachMemAsync(s, m, 16));
    S(cudaFreeAsync(m, s));
    S(cudaDeviceSynchronize());
    S(cudaFree(m));
    S(cudaFree(m));
}

GROUP(pointers)
{
    char *d = device(1000), *h = pinned(1000), *m = managed(1000), *gone = device(1000);
    cudaPointerAttributes attributes;
    cudaFree(gone);
    S(type_of(d));
    S(type_of(d + 999));
    S(type_of(d + 1000));
    S(type_of(h));
    S(type_of(m));
    S(type_of(host));
    S(type_of(gone));
    S(type_of(nullptr));
    S(cudaPointerGetAttributes(nullptr, d));
    S(cudaPointerGetAttributes(&attributes, host));
    S(attributes.device);
    S(attributes.hostPointer == host);
    S(attributes.devicePointer == nullptr);
    S(cudaPointerGetAttributes(&attributes, d + 4));
    S(attributes.device);
    S(attributes.hostPointer == nullptr);
    S(attributes.devicePointer == d + 4);
    S(ASK(MEMORY_TYPE, d));
    S(ASK(MEMORY_TYPE, h));
    S(ASK(MEMORY_TYPE, m));
    S(ASK(MEMORY_TYPE, host));
    S(ASK(MEMORY_TYPE, gone));
    S(ASK(IS_MANAGED, d));
    S(ASK(IS_MANAGED, m));
    S(ASK(HOST_POINTER, d));
    S(ASK(HOST_POINTER, m) == (long long)m);
    S(ASK(RANGE_SIZE, d + 5));
    S(ASK(RANGE_SIZE, h));
    S(ASK(RANGE_SIZE, m));
    S(ASK(RANGE_START_ADDR, d + 5) == (long long)d);
    S(ASK(MAPPED, d));
    S(ASK(MAPPED, host));
    S(ASK(MAPPING_SIZE, d));
    S(ASK(ACCESS_FLAGS, d));
    S(ASK(SYNC_MEMOPS, d));
    S(ASK(MEMPOOL_HANDLE, d));
    S(ASK(IS_LEGACY_CUDA_IPC_CAPABLE, d));
    S(ASK(IS_LEGACY_CUDA_IPC_CAPABLE, m));
    S(ask((CUpointer_attribute)99, d));
    S(cuMemGetAddressRange(&address, &size, at(d) + 999));
    S(size);
    S(cuMemGetAddressRange(&address, &size, at(d) + 1000));
    S(cuMemGetAddressRange(&address, &size, at(h)));
    S(cuMemGetAddressRange(&address, &size, at(m)));
    S(cuMemGetAddressRange(&address, &size, at(host)));
    S(cuMemGetAddressRange(&address, &size, 0));
    S(cuMemGetAddressRange(nullptr, nullptr, at(d)));
}

__device__ int counter;
__managed__ int shared_counter;

GROUP(symbols)
{
    char *d = device(256);
    number_the_host();
    S(cudaGetSymbolSize(&size, table));
    S(size);
    S(cudaGetSymbolAddress(&v, table));
    S(type_of(v));
    S(ASK(RANGE_SIZE, v));
    S(digest(v, 256));
    S(cudaMemcpyToSymbol(table, host, 200, 56));
    S(digest(v, 256));
    S(cudaMemcpyToSymbol(table, host, 200, 57));
    S(cudaMemcpyToSymbol(table, host, 2, SIZE_MAX));
    S(cudaMemcpyToSymbol(table, host, 0, 300));
    S(cudaMemcpyFromSymbol(other, table, 257));
    S(cudaMemcpyFromSymbol(other, counter, 4));
    S(cudaMemcpyFromSymbolAsync(other, counter, 5));
    S(cudaMemcpyToSymbol(table, d, 16, 0, D2D));
    S(cudaMemcpyToSymbol(table, d, 16, 0, ANY));
    S(cudaMemcpyToSymbol(table, host, 16, 0, D2H));
    S(cudaMemcpyToSymbol(table, host, 16, 0, H2H));
    S(cudaMemcpyFromSymbol(other, table, 16, 0, H2D));
    S(cudaMemcpyToSymbol(table, nullptr, 16));
    S(cudaMemcpyToSymbol((const void *)d, host, 16));
    S(cudaMemcpyToSymbol((const void *)d, host, 0));
    S(cudaMemcpyToSymbol((const void *)nullptr, host, 16));
    S(cudaMemcpyToSymbol((const void *)(table + 1), host, 16));
    S(cudaGetSymbolSize(&size, (const void *)nothing));
    S(cudaMemcpy(table, host, 16, H2D));
    S(cudaMemcpy(v, host, 257, H2D));
    S(cudaFree(v));
    S(shared_counter = 5);
    S(type_of(&shared_counter));
    S(cudaMemcpyFromSymbol(&number, shared_counter, 4));
    S(number);
    S(cudaDeviceReset());
    S(cudaGetSymbolAddress(&v, table));
    S(digest(v, 256));
}
