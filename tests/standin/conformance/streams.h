// Streams, events, host functions and launches.
#pragma once

GROUP(streams_and_events)
{
    cudaStream_t s = stream(), t;
    cudaEvent_t start = event(), end = event(), untimed = event(cudaEventDisableTiming), e;
    float time;
    S(cudaStreamCreateWithFlags(&t, 8));
    S(cudaStreamCreate(nullptr));
    S(cudaStreamGetFlags(s, &flags));
    S(flags);
    S(cudaStreamGetFlags(nullptr, &flags));
    S(flags);
    S(cudaStreamGetFlags(cudaStreamPerThread, &flags));
    S(flags);
    S(cudaStreamCreateWithPriority(&t, 0, -99));
    S(cudaStreamGetPriority(t, &number));
    S(number);
    S(cudaStreamQuery(s));
    S(cudaStreamSynchronize(cudaStreamLegacy));
    S(cudaStreamSynchronize(cudaStreamPerThread));
    S(cudaStreamDestroy(t));
    S(cudaStreamDestroy(nullptr));
    S(cudaStreamDestroy(cudaStreamPerThread));
    S(cudaEventCreateWithFlags(&e, 64));
    S(cudaEventCreateWithFlags(&e, cudaEventInterprocess));
    S(cudaEventQuery(start));
    S(cudaEventSynchronize(start));
    S(cudaStreamWaitEvent(s, start));
    S(cudaEventElapsedTime(&time, start, end));
    S(cudaEventRecord(start, s));
    S(cudaEventRecord(end, s));
    S(cudaEventRecord(untimed, s));
    S(cudaStreamSynchronize(s));
    S(cudaEventElapsedTime(&time, start, end));
    S(time >= 0);
    S(cudaEventElapsedTime(&time, start, untimed));
    S(cudaEventElapsedTime(nullptr, start, end));
    S(cudaEventRecord(nullptr, s));
    S(cudaEventQuery(nullptr));
    S(cudaStreamWaitEvent(s, nullptr));
    S(cudaStreamWaitEvent(s, start, 8));
    S(cudaEventRecordWithFlags(start, s, cudaEventRecordExternal));
    S(cudaEventDestroy(nullptr));
    S(cudaEventDestroy(start));
}

static std::atomic<bool> gate_is_open;

static void gate(void *)
{
    while (!gate_is_open)
        usleep(100);
}

GROUP(held_streams)
{
    char *d = device(64), *h = pinned(64);
    cudaStream_t held = stream(0), waiting = stream(), free_running = stream();
    cudaEvent_t e = event(), before = event();
    float time;
    S(cudaMemsetAsync(d, 1, 64, held));
    S(cudaEventRecord(before, held));
    S(cudaLaunchHostFunc(held, gate, nullptr));
    S(cudaEventRecord(e, held));
    S(cudaStreamWaitEvent(waiting, e));
    S(cudaMemcpyAsync(h, d, 64, D2H, waiting));
    S(cudaStreamSynchronize(free_running));
    S(cudaStreamQuery(held));
    S(cudaStreamQuery(waiting));
    S(cudaStreamQuery(nullptr));
    S(cudaEventQuery(e));
    S(cudaEventElapsedTime(&time, before, e));
    S(cudaGetLastError());
    S(h[0]);
    S(cudaStreamDestroy(held));
    S(gate_is_open = true);
    S(cudaStreamSynchronize(waiting));
    S(h[0]);
    S(cuStreamWaitValue32(waiting, at(h), 7, CU_STREAM_WAIT_VALUE_EQ));
    S(cuStreamWriteValue32(waiting, at(h) + 8, 9, 0));
    S(cudaStreamQuery(waiting));
    S(h[8]);
    S(*(std::atomic<int> *)h = 7);
    S(cudaDeviceSynchronize());
    S(h[8]);
    S(cuStreamWriteValue32(waiting, at(d) + 1, 0, 0));
    S(cuStreamWriteValue64(waiting, at(host), 0, 0));
    S(cuStreamWriteValue64(waiting, at(d), 2, 0));
    S(digest(d, 8));
}

static char *block_for_callback;
static cudaStream_t stream_for_callback;
static cudaEvent_t event_for_callback;
static pthread_t main_thread;

static void call_cuda(void *)
{
    CUcontext context;
    char *d = block_for_callback;
    S(pthread_equal(pthread_self(), main_thread) != 0);
    S(cuCtxGetCurrent(&context));
    S(cuPointerGetAttribute(&flags, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, at(d)));
    S(cuMemGetAddressRange(&address, &size, at(d)));
    S(cuStreamGetFlags(stream_for_callback, &flags));
    S(cuDeviceGetCount(&number));
    S(cudaGetDevice(&number));
    S(type_of(d));
    S(cudaMalloc(&p, 16));
    S(cudaFree(d));
    S(cudaFree(nullptr));
    S(cudaMemcpy(other, d, 16, D2H));
    S(cudaMemsetAsync(d, 0, 16, stream_for_callback));
    S(cudaStreamQuery(stream_for_callback));
    S(cudaEventQuery(event_for_callback));
    S(cuMemFree(at(d)));
    S(cudaGetLastError());
}

FIRST_GROUP(callbacks)
{
    block_for_callback = device(16);
    stream_for_callback = stream();
    event_for_callback = event();
    main_thread = pthread_self();
    cudaLaunchHostFunc(stream_for_callback, call_cuda, nullptr);
    cudaDeviceSynchronize();
    auto note = [](cudaStream_t s, cudaError_t status, void *) {
        number = 100 * (s == stream_for_callback) + status;
    };
    S(cudaGetLastError());
    S(cudaStreamAddCallback(stream_for_callback, note, nullptr, 0));
    S(cudaDeviceSynchronize());
    S(number);
    S(cudaStreamAddCallback(stream_for_callback, note, nullptr, 1));
    S(cudaStreamAddCallback(stream_for_callback, nullptr, nullptr, 0));
    S(cudaLaunchHostFunc(nullptr, nullptr, nullptr));
}

GROUP(launches)
{
    cudaFunction_t function;
    cudaFuncAttributes attributes;
    const char *name = "";
    S(launch(1, 1024));
    S(launch(0, 1));
    S(launch(1, 0));
    S(launch(1, 1025));
    S(launch({1, 65536}, 1));
    S(launch(1, {1, 1, 65}));
    S(launch(1, {32, 33}));
    S(launch(1, 1, 49153));
    S(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
    S(launch(1, 1, 49153));
    S(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    S(cudaLaunchKernel((const void *)nullptr, 1, 1, nullptr, 0, nullptr));
    S(cudaLaunchKernel((const void *)gate, 1, 1, nullptr, 0, nullptr));
    S(cudaFuncGetAttributes(&attributes, nothing));
    S(attributes.maxThreadsPerBlock);
    S(cudaFuncGetName(&name, nothing));
    S(strcmp(name, "_Z7nothingv"));
    S(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, nothing, 256, 0));
    S(number);
    S(cudaGetFuncBySymbol(&function, (const void *)nothing));
    S(cuFuncGetParamInfo(function, 0, &size, &pitch));
    S(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    S(cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    S(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    S(cudaDeviceSynchronize());
}
