// Devices, contexts, and CUDA's life in a process.
#pragma once

static int limit(CUdevice_attribute attribute)
{
    return cuDeviceGetAttribute(&number, attribute, 0) ? -1 : number;
}

GROUP(devices)
{
    cudaDeviceProp properties;
    S(cudaGetDeviceCount(nullptr));
    S(cudaSetDevice(40));
    S(cudaSetDevice(-1));
    S(cudaGetDevice(&number));
    S(number);
    S(cudaGetDeviceProperties(&properties, 40));
    S(cudaGetDeviceProperties(&properties, 0));
    S(properties.major);
    S(properties.memPitch);
    S(properties.maxTexture3DAlt[2]);
    S(properties.surfaceAlignment);
    S(properties.sharedMemPerBlockOptin);
    S(properties.reservedSharedMemPerBlock);
    S(properties.memoryPoolsSupported);
    S(properties.clusterLaunch);
    S(cudaDeviceGetAttribute(&number, (cudaDeviceAttr)9999, 0));
    S(cudaDeviceCanAccessPeer(&number, 0, 0));
    S(number);
    S(cudaDeviceCanAccessPeer(&number, 0, 40));
    S(cudaDeviceEnablePeerAccess(0, 0));
    S(cudaDeviceEnablePeerAccess(40, 0));
    S(cudaDeviceDisablePeerAccess(0));
    S(cudaGetDeviceFlags(&flags));
    S(flags);
    S(cudaSetDeviceFlags(cudaDeviceScheduleYield));
    S(cudaGetDeviceFlags(&flags));
    S(flags);
    S(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
    S(size);
    S(cudaDeviceGetLimit(&size, (cudaLimit)99));
    S(strcmp(cudaGetErrorName(cudaErrorInvalidPitchValue), "cudaErrorInvalidPitchValue"));
    S(strcmp(cudaGetErrorString(cudaErrorInvalidValue), "invalid argument"));
    // The limits on launches, pitches, textures and surfaces.
    for (auto range : {std::pair{1, 12}, {21, 30}, {42, 49}, {51, 77}})
        for (int attribute = range.first; attribute <= range.second; attribute++)
            show(("attribute " + std::to_string(attribute)).c_str(),
                 [&] { return limit((CUdevice_attribute)attribute); });
}

FIRST_GROUP(contexts)
{
    CUcontext primary, own, current;
    CUdeviceptr block;
    S(cuMemAlloc(&address, 16));
    S(cuCtxGetCurrent(&current));
    S(cuDeviceGetCount(&number));
    S(cuInit(1));
    S(cuInit(0));
    S(cuMemAlloc(&address, 16));
    S(cuMemFree(0));
    S(cuCtxSynchronize());
    S(cuStreamQuery(nullptr));
    S(cuCtxGetDevice(&number));
    S(cuCtxPopCurrent(&current));
    S(cuDevicePrimaryCtxRelease(0));
    S(cuCtxCreate(&own, nullptr, 0, 0));
    S(cuMemAlloc(&block, 16));
    S(cudaMalloc(&p, 16));
    S(ASK(CONTEXT, p) == (long long)own);
    S(cuDevicePrimaryCtxGetState(0, &flags, &number));
    S(number);
    S(cuCtxPopCurrent(&current));
    S(current == own);
    S(ASK(MEMORY_TYPE, p));
    S(cuMemGetAddressRange(&address, &size, block));
    S(cuMemFree(at(p)));
    S(cuDevicePrimaryCtxRetain(&primary, 0));
    S(cuCtxPushCurrent(primary));
    S(cuMemsetD8(block, 0, 16));
    S(cuCtxDestroy(own));
    S(cuMemFree(block));
    S(cuCtxDestroy(nullptr));
    S(cuMemAlloc(&block, 16));
    S(cuDevicePrimaryCtxReset(0));
    S(cuCtxGetCurrent(&current));
    S(current == primary);
    S(cuMemAlloc(&address, 16));
    S(cuCtxGetDevice(&number));
    S(cudaMalloc(&p, 4 * MiB));
    S(cuCtxGetCurrent(&current));
    S(current == primary);
    S(cuMemAlloc(&address, 16));
}

GROUP(reset)
{
    char *d = device(16), *h = pinned(16), *m = managed(16);
    CUcontext before, after;
    S(cudaHostRegister(host, 4096, 0));
    S(cuCtxGetCurrent(&before));
    S(cudaFree(host));
    S(cudaDeviceReset());
    S(cudaGetLastError());
    S(cuCtxGetCurrent(&after));
    S(after == before);
    S(cuDevicePrimaryCtxGetState(0, &flags, &number));
    S(number);
    S(cuMemFree(at(d)));
    S(cudaFree(d));
    S(cudaFreeHost(h));
    S(cudaFree(m));
    S(cudaHostUnregister(host));
    S(cudaMemset(d, 0, 16));
    S(cudaDeviceReset());
    S(launch(1, 1));
}

GROUP(forked_child)
{
    char *d = device(16);
    if (!fork()) {
        S(cudaFree(d));
        S(cudaMalloc(&p, 16));
        S(cudaGetDeviceCount(&number));
        S(cuInit(0));
        S(cuMemFree(at(d)));
        S(ASK(MEMORY_TYPE, d));
        _exit(0);
    }
    wait(nullptr);
    S(cudaFree(d));
}

FIRST_GROUP(exiting)
{
    static char *d, *h;
    atexit([] {
        S(cudaFree(d));
        S(cudaFreeHost(h));
        S(cuMemFree(at(d)));
        S(cudaMalloc(&p, 16));
        S(cudaGetDevice(&number));
        S(cudaGetLastError());
        S(cuInit(0));
        S(ASK(MEMORY_TYPE, d));
    });
    d = device(16);
    h = pinned(16);
    atexit([] { S(cudaMemset(d, 0, 16)); });
}

FIRST_GROUP(between_processes)
{
    struct Handles {
        cudaIpcMemHandle_t memory;
        cudaIpcEventHandle_t event;
        std::atomic<bool> ready;
    } *handles = shared<Handles>();
    cudaEvent_t e;
    if (!fork()) {
        alarm(120);
        while (!handles->ready)
            usleep(1000);
        S(cudaIpcOpenMemHandle(&v, {}, cudaIpcMemLazyEnablePeerAccess));
        S(cudaIpcOpenMemHandle(&v, handles->memory, cudaIpcMemLazyEnablePeerAccess));
        S(digest(v, 1000));
        S(type_of(v));
        S(ASK(RANGE_SIZE, v));
        S(cudaMemset(v, 2, 500));
        S(cudaMemset(v, 2, 4 * MiB));
        S(cudaIpcOpenMemHandle((void **)&p, handles->memory, cudaIpcMemLazyEnablePeerAccess));
        S(p == v);
        S(cudaIpcOpenEventHandle(&e, handles->event));
        S(cudaEventSynchronize(e));
        S(cudaDeviceSynchronize());
        S(cudaIpcCloseMemHandle(v));
        S(cudaIpcCloseMemHandle(v));
        S(cudaIpcCloseMemHandle(v));
        _exit(0);
    }
    char *before = device(1000), *d = device(1000);
    e = event(cudaEventInterprocess | cudaEventDisableTiming);
    S(cudaMemset(d, 1, 1000));
    S(cudaDeviceSynchronize());
    S(cudaIpcGetMemHandle(&handles->memory, host));
    S(cudaIpcGetMemHandle(&handles->memory, managed(16)));
    S(cudaIpcGetMemHandle(&handles->memory, pinned(16)));
    S(cudaIpcGetMemHandle(&handles->memory, d + 8));
    S(cudaIpcGetMemHandle(&handles->memory, d));
    S(cudaIpcOpenMemHandle(&v, handles->memory, cudaIpcMemLazyEnablePeerAccess));
    S(cudaIpcCloseMemHandle(d));
    S(cudaIpcGetEventHandle(&handles->event, event()));
    S(cudaIpcGetEventHandle(&handles->event, e));
    handles->ready = true;
    wait(nullptr);
    S(digest(d, 1000));
    S(digest(before, 1000));
    S(cudaFree(d));
}
