// Every way to order two streams. In most cases `a` fills a block and `b` then uploads into it.
#include <semaphore.h>

#include <thread>

#include "cases.h"

struct Pair {
    Device d{4 * KiB};
    Pinned h{4 * KiB};
    Stream a, b;
    Event event;
    void fill(cudaStream_t stream) const
    {
        DO(cudaMemsetAsync(d, 0, 4 * KiB, stream));
    }
};

#define UPLOAD(p, stream) AT(cudaMemcpyAsync((p).d, (p).h, 4 * KiB, H2D, stream))

ERROR(wrong_stream_synchronised, "stream-race", "other call: cudaMemsetAsync writes 4,096 bytes")
{
    Pair p;
    p.fill(p.a);
    DO(cudaStreamSynchronize(bug ? p.b : p.a));
    UPLOAD(p, p.b);
}

ERROR(event_recorded_too_early, "stream-race", "may still be writing")
{
    Pair p;
    DO(cudaEventRecord(p.event, p.a));
    p.fill(p.a);
    if (!bug)
        DO(cudaEventRecord(p.event, p.a));
    DO(cudaStreamWaitEvent(p.b, p.event));
    UPLOAD(p, p.b);
}

ERROR(wait_before_the_record, "stream-race", "")
{
    Pair p;
    p.fill(p.a);
    DO(cudaStreamWaitEvent(p.b, p.event));
    DO(cudaEventRecord(p.event, p.a));
    if (!bug)
        DO(cudaEventSynchronize(p.event));
    UPLOAD(p, p.b);
}

ERROR(event_recorded_anew_elsewhere, "stream-race", "")
{
    Pair p;
    Stream c;
    p.fill(p.a);
    DO(cudaEventRecord(p.event, p.a));
    if (!bug)
        DO(cudaStreamWaitEvent(c, p.event));
    DO(cudaEventRecord(p.event, c));
    DO(cudaStreamWaitEvent(p.b, p.event));
    UPLOAD(p, p.b);
}

ERROR(synchronised_before_the_work, "stream-race", "")
{
    Pair p;
    DO(cudaDeviceSynchronize());
    p.fill(p.a);
    while (!bug && cudaStreamQuery(p.a) == cudaErrorNotReady)
        continue;
    UPLOAD(p, p.b);
}

ERROR(two_blocking_streams, "stream-race", "")
{
    Pair p;
    Stream a(cudaStreamDefault), b(cudaStreamDefault);
    p.fill(a);
    if (!bug)
        DO(cudaEventRecord(p.event, cudaStreamLegacy));
    UPLOAD(p, b);
}

ERROR(blocking_download_of_a_free_stream, "stream-race", "reads bytes|non-blocking")
{
    Pair p;
    Stream s(bug ? cudaStreamNonBlocking : cudaStreamDefault);
    p.fill(s);
    AT(cudaMemcpy(host, p.d, 4, D2H));
}

ERROR(device_copy_returns_early, "stream-race", "cudaMemcpy may still be reading")
{
    Pair p;
    Device other(4 * KiB);
    DO(cudaMemcpy(bug ? other.p : p.h.p, p.d, 4 * KiB, ANY));
    UPLOAD(p, p.b);
}

ERROR(per_thread_streams_of_two_threads, "stream-race", "per-thread")
{
    Pair p;
    sem_t filled, done;
    sem_init(&filled, 0, 0);
    sem_init(&done, 0, 0);
    std::thread other([&] {
        p.fill(cudaStreamPerThread);
        sem_post(&filled);
        sem_wait(&done);
    });
    sem_wait(&filled);
    UPLOAD(p, bug ? cudaStreamPerThread : cudaStreamLegacy);
    sem_post(&done);
    other.join();
}

ERROR(destroying_a_stream_does_not_wait, "stream-race", "")
{
    Pair p;
    cudaStream_t brief;
    DO(cudaStreamCreateWithFlags(&brief, cudaStreamNonBlocking));
    p.fill(brief);
    DO(cudaStreamDestroy(brief));
    if (!bug)
        DO(cuCtxSynchronize());
    UPLOAD(p, p.b);
}

ERROR(two_downloads_into_one_buffer, "stream-race", "pinned block")
{
    Pair p;
    DO(cudaMemcpyAsync(p.h, p.d, KiB, D2H, p.a));
    AT(cuMemcpyDtoHAsync(p.h + (bug ? KiB - 1 : KiB), p.d.address(), KiB, p.b));
}

ERROR(tiles_share_a_column, "stream-race", "8 rows of 100 bytes")
{
    Pair p;
    DO(cudaMemset2DAsync(p.d, 512, 0, 100, 8, p.a));
    AT(cudaMemcpy2DAsync(p.d + (bug ? 99 : 100), 512, p.h, 100, 100, 8, H2D, p.b));
}

ERROR(array_rows_on_two_streams, "stream-race", "array")
{
    Pair p;
    Array array({16, 16, 0});
    DO(cudaMemcpy2DToArrayAsync(array, 0, 0, p.h, 64, 64, 8, H2D, p.a));
    AT(cudaMemcpy2DFromArrayAsync(p.d, 64, array, 0, bug ? 7 : 8, 64, 8, D2D, p.b));
}

ERROR(first_of_many_chunks, "stream-race", "")
{
    Pair p;
    for (size_t at = 0; at < 4 * KiB; at += 64)
        DO(cudaMemcpyAsync(p.d + at, p.h + at, 64, H2D, p.a));
    if (!bug)
        order(p.a, p.b);
    AT(cudaMemsetAsync(p.d, 0, 64, p.b));
}

ERROR(one_missing_wait_many_copies, "stream-race", "")
{
    Pair p;
    p.fill(p.a);
    if (!bug)
        order(p.a, p.b);
    UPLOAD(p, p.b);
    DO(cudaMemcpyAsync(p.h, p.d, KiB, D2H, p.b));
}

ERROR(items_of_one_batch, "stream-race", "index 0|index 1")
{
    Pair p;
    void *to[] = {p.d, p.d + (bug ? 100 : 256)}, *from[] = {p.h, p.h};
    size_t sizes[] = {256, 256}, start = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream, {}, {}, 0};
#if CUDART_VERSION >= 13000
    AT(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, p.a));
#else
    size_t failed;
    AT(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, &failed, p.a));
#endif
}

WARNING(host_may_poll_a_flag, "stream-race", "cannot be seen")
{
    Pair p;
    Pinned flag(4);
    p.fill(p.a);
    DO(cudaMemcpyAsync(flag, p.d, 4, D2H, p.a));
    if (!bug)
        DO(cudaStreamSynchronize(p.a));
    UPLOAD(p, p.b);
}

WARNING(first_call_held_back_by_a_wait, "stream-race", "cannot be seen")
{
    Pair p;
    Pinned flag(4);
    auto *value = (volatile unsigned *)flag.p;
    *value = 0;
    p.fill(p.a); // so that nothing is left to load while the stream is held
    DO(cudaStreamSynchronize(p.a));
    DO(cuStreamWaitValue32(p.a, flag.address(), 1, CU_STREAM_WAIT_VALUE_EQ));
    p.fill(bug ? p.a : p.b);
    UPLOAD(p, p.b);
    *value = 1;
}

QUIET(readers_share_a_source)
{
    Pair p;
    Device other(4 * KiB);
    DO(cudaMemcpyAsync(other, p.h, 4 * KiB, H2D, p.a));
    UPLOAD(p, p.b);
}

QUIET(event_polled_until_done)
{
    Pair p;
    p.fill(p.a);
    DO(cudaEventRecord(p.event, p.a));
    while (cudaEventQuery(p.event) == cudaErrorNotReady)
        continue;
    UPLOAD(p, p.b);
}

QUIET(elapsed_time_polled_until_known)
{
    Pair p;
    Event start;
    float time;
    DO(cudaEventRecord(start, p.a));
    p.fill(p.a);
    DO(cudaEventRecord(p.event, p.a));
    while (cudaEventElapsedTime(&time, start, p.event) == cudaErrorNotReady)
        continue;
    UPLOAD(p, p.b);
}

QUIET(callback_wakes_the_host)
{
    Pair p;
    sem_t done;
    sem_init(&done, 0, 0);
    p.fill(p.a);
    DO(cudaLaunchHostFunc(
        p.a, [](void *data) { sem_post((sem_t *)data); }, &done));
    sem_wait(&done);
    UPLOAD(p, p.b);
}

QUIET(value_written_and_awaited)
{
    Pair p;
    Device flag(4);
    DO(cudaMemcpy(flag, host, 4, H2D));
    p.fill(p.a);
    DO(cuStreamWriteValue32(p.a, flag.address(), 0x5eed, 0));
    DO(cuStreamWaitValue32(p.b, flag.address(), 0x5eed, CU_STREAM_WAIT_VALUE_EQ));
    UPLOAD(p, p.b);
}

QUIET(download_to_pageable_memory_waits)
{
    Pair p;
    p.fill(p.a);
    DO(cudaMemcpyAsync(host, p.d, 4, D2H, p.a));
    UPLOAD(p, p.b);
}

QUIET(a_free_waits_for_the_device)
{
    Pair p;
    {
        Device scratch(KiB);
        p.fill(p.a);
    }
    UPLOAD(p, p.b);
}

QUIET(legacy_stream_synchronised_for_a_blocking_one)
{
    Pair p;
    Stream blocking(cudaStreamDefault);
    p.fill(blocking);
    DO(cudaStreamSynchronize(cudaStreamLegacy));
    UPLOAD(p, p.b);
}

QUIET(another_thread_synchronises)
{
    Pair p;
    p.fill(p.a);
    std::thread([&] { DO(cudaStreamSynchronize(p.a)); }).join();
    UPLOAD(p, p.b);
}

QUIET(relay_through_a_hundred_streams)
{
    Pair p;
    Stream streams[100];
    for (int i = 0; i < 200; i++) {
        p.fill(streams[i % 100]);
        order(streams[i % 100], streams[(i + 1) % 100]);
    }
}

ERROR(double_buffer_refilled_early, "stream-race", "may still be reading")
{
    Pair p;
    Device result(2 * KiB);
    Event consumed[2];
    for (size_t i = 0; i < 3; i++) {
        char *half = p.d + i % 2 * 2 * KiB;
        if (!bug)
            DO(cudaStreamWaitEvent(p.a, consumed[i % 2]));
        AT(cudaMemcpyAsync(half, p.h, 2 * KiB, H2D, p.a));
        order(p.a, p.b);
        DO(cudaMemcpyAsync(result, half, 2 * KiB, D2D, p.b));
        DO(cudaEventRecord(consumed[i % 2], p.b));
    }
}
