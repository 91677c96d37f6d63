// Pools and virtual memory.
#pragma once

static long long pool_figure(cudaMemPool_t pool, cudaMemPoolAttr attribute)
{
    long long value = 0;
    return cudaMemPoolGetAttribute(pool, attribute, &value) ? -1 : value;
}

FIRST_GROUP(virtual_memory)
{
    CUmemAllocationProp properties = {
        CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                    read_only = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READ};
    CUmemGenericAllocationHandle small, large, again;
    CUdeviceptr base;
    unsigned long long granted;
    number_the_host();
    S(cuInit(0));
    S(cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    S(size);
    S(cuMemCreate(&small, 2 * MiB, &properties, 0));
    S(cuMemCreate(&large, 4 * MiB, &properties, 0));
    S(cuMemCreate(&again, MiB, &properties, 0));
    S(cuMemCreate(&again, 0, &properties, 0));
    S(cuMemCreate(&again, MiB * MiB, &properties, 0));
    S(cudaFree(nullptr));
    S(cuMemAddressReserve(&base, 0, 0, 0, 0));
    S(cuMemAddressReserve(&base, 4096, 0, 0, 0));
    S(cuMemAddressReserve(&base, 2 * MiB, 3, 0, 0));
    S(cuMemAddressReserve(&base, 16 * MiB, 0, 0, 0));
    S(type_of((void *)base));
    S(cuMemsetD8(base, 0, 1));
    S(cuMemSetAccess(base, 2 * MiB, &access, 1));
    S(cuMemUnmap(base, 2 * MiB));
    S(cuMemMap(base + 4096, 2 * MiB, 0, small, 0));
    S(cuMemMap(base, 4 * MiB, 0, small, 0));
    S(cuMemMap(base + 8 * MiB, 2 * MiB, 2 * MiB, large, 0));
    S(cuMemMap(base + 10 * MiB, 2 * MiB, 0, large, 0));
    S(cuMemMap(base, 2 * MiB, 0, small, 0));
    S(cuMemMap(base, 2 * MiB, 0, small, 0));
    S(type_of((void *)base));
    S(cuMemsetD8(base, 0, 1));
    S(cuMemcpyHtoD(base, host, 1));
    S(cuMemMap(base + 2 * MiB, 4 * MiB, 0, large, 0));
    S(cuMemSetAccess(base, 8 * MiB, &access, 1));
    S(cuMemSetAccess(base, 4 * MiB, &access, 1));
    S(cuMemSetAccess(base, 6 * MiB, &access, 1));
    S(cuMemGetAccess(&granted, &access.location, base));
    S(granted);
    S(ASK(RANGE_SIZE, (void *)base));
    S(ASK(MAPPING_SIZE, (void *)(base + 2 * MiB)));
    S(cuMemGetAddressRange(&address, &size, base + 3 * MiB));
    S(address - base);
    S(size);
    S(cuMemcpyHtoD(base + MiB, host, 2 * MiB));
    S(digest((void *)(base + MiB), 2 * MiB));
    S(cuMemcpyHtoD(base + 5 * MiB, host, 2 * MiB));
    S(cuMemsetD8(base + MiB, 1, 2 * MiB));
    S(cuMemMap(base + 12 * MiB, 2 * MiB, 0, small, 0));
    S(cuMemSetAccess(base + 12 * MiB, 2 * MiB, &read_only, 1));
    S(digest((void *)(base + 13 * MiB), 16));
    S(cuMemFree(base));
    S(cuMemAddressFree(base, 16 * MiB));
    S(cuMemUnmap(base + 2 * MiB, 2 * MiB));
    S(cuIpcGetMemHandle((CUipcMemHandle *)other, base));
    S(cuMemRetainAllocationHandle(&again, (void *)(base + 8)));
    S(again == small);
    S(cuMemRetainAllocationHandle(&again, device(16)));
    S(cuMemExportToShareableHandle(&number, small, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    S(cuMemRelease(small));
    S(cuMemRelease(small));
    S(cuMemRelease(large));
    S(cuMemsetD8(base, 0, 16));
    S(cudaDeviceSynchronize());
    S(cuMemUnmap(base, 16 * MiB));
    S(cuMemAddressFree(base, 8 * MiB));
    S(cuMemAddressFree(base, 16 * MiB));
    S(cuMemAddressFree(base, 16 * MiB));
    S(cuMemRelease(0));
}

GROUP(pools)
{
    cudaStream_t s = stream();
    cudaMemPool_t initial, pool, current;
    cudaMemPoolProps properties = {
        cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
    char *a, *b;
    S(cudaDeviceGetDefaultMemPool(&initial, 0));
    S(cudaDeviceGetDefaultMemPool(&pool, 40));
    S(cudaMallocAsync(&a, 1000, s));
    S(cudaMallocAsync(&b, 1000, s));
    S(b - a);
    S(type_of(a));
    S(ASK(RANGE_SIZE, a));
    S(ASK(MEMPOOL_HANDLE, a) == (long long)initial);
    S(ASK(CONTEXT, a) == 0);
    S(pool_figure(initial, cudaMemPoolAttrUsedMemCurrent));
    S(pool_figure(initial, cudaMemPoolAttrReservedMemCurrent));
    S(pool_figure(initial, cudaMemPoolAttrReleaseThreshold));
    S(cudaMemsetAsync(a, 0, 1001, s));
    S(cudaFreeAsync(a + 8, s));
    S(cudaFreeAsync(a, s));
    S(cudaFreeAsync(a, s));
    S(cudaMemsetAsync(a, 0, 16, s));
    S(cudaMallocAsync(&p, 1000, s));
    S(p == a);
    S(cudaFreeHost(a));
    S(cudaFree(a));
    S(cudaFreeAsync(b, s));
    S(cudaStreamSynchronize(s));
    S(pool_figure(initial, cudaMemPoolAttrUsedMemHigh));
    S(pool_figure(initial, cudaMemPoolAttrReservedMemCurrent));
    S(cudaMallocAsync(&p, 0, s));
    S(p == nullptr);
    S(cudaMallocAsync(&p, MiB * MiB, s));
    S(cudaMallocAsync((void **)nullptr, 16, s));
    S(cudaFreeAsync(nullptr, s));
    S(cudaFreeAsync(host, s));
    S(cudaFreeAsync(device(16), s));
    S(cudaFreeAsync(pinned(16), s));
    S(cudaMemPoolDestroy(initial));
    S(cudaMemPoolCreate(&pool, &properties));
    S(cudaMallocFromPoolAsync(&v, 16, pool, s));
    S(cudaMallocFromPoolAsync((void **)&p, 16, nullptr, s));
    S(size = 1, cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &size));
    S(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &size));
    S(cudaMemPoolTrimTo(pool, 0));
    S(cudaDeviceSetMemPool(0, pool));
    S(cudaDeviceGetMemPool(&current, 0));
    S(current == pool);
    S(cudaMemPoolExportToShareableHandle(&number, pool, cudaMemHandleTypePosixFileDescriptor, 0));
    S(cudaMemPoolDestroy(pool));
    S(cudaMemsetAsync(v, 0, 16, s));
    S(cudaFreeAsync(v, s));
    S(cudaDeviceGetMemPool(&current, 0));
    S(current == initial);
    S(properties.location.id = 40, cudaMemPoolCreate(&pool, &properties));
    S(properties.location = {cudaMemLocationTypeHostNuma, 0},
      cudaMemPoolCreate(&pool, &properties));
    S(cudaMallocFromPoolAsync(&v, 16, pool, s));
    S(type_of(v));
    S(cudaFreeAsync(v, s));
    S(cudaMallocAsync(&a, 16, s));
    S(cudaDeviceReset());
    S(cudaFree(a));
}

GROUP(shared_virtual_memory)
{
    const CUmemAllocationHandleType FILE_HANDLE = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CUmemAllocationProp properties = {
        CU_MEM_ALLOCATION_TYPE_PINNED, FILE_HANDLE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle created, imported;
    CUdeviceptr base;
    S(cudaFree(nullptr));
    S(cuMemAddressReserve(&base, 6 * MiB, 0, 0, 0));
    S(cuMemCreate(&created, 2 * MiB, &properties, 0));
    S(cuMemMap(base, 2 * MiB, 0, created, 0));
    S(cuMemSetAccess(base, 2 * MiB, &access, 1));
    S(cuMemsetD8(base, 5, 64));
    S(cuMemExportToShareableHandle(&number, created, FILE_HANDLE, 0));
    S(cuMemImportFromShareableHandle(&imported, (void *)(intptr_t)number, FILE_HANDLE));
    S(cuMemMap(base + 2 * MiB, 2 * MiB, 0, imported, 0));
    S(cuMemSetAccess(base + 2 * MiB, 2 * MiB, &access, 1));
    S(digest((void *)(base + 2 * MiB), 64));
    properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                  CU_MEM_HANDLE_TYPE_NONE,
                  {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}};
    p = (char *)base + 4 * MiB;
    S(cuMemCreate(&created, 2 * MiB, &properties, 0));
    S(cuMemMap(at(p), 2 * MiB, 0, created, 0));
    S(cuMemSetAccess(at(p), 2 * MiB, &access, 1));
    S(access.location = properties.location, cuMemSetAccess(at(p), 2 * MiB, &access, 1));
    S(type_of(p));
    S(cudaMemset(p, 6, 16));
    S(cudaDeviceSynchronize());
    S(p[3]);
    S(cudaDeviceReset());
    S(cudaMemset((void *)base, 0, 16));
}
