// Orders that CUDA's documentation promises, besides those of streams and events.
#include "graph.h"

extern "C" __global__ void idle()
{
}

struct Buffers {
    Device d{4 * KiB};
    Pinned h{4 * KiB};
    Stream a, b;
};

#define UPLOAD(p, stream) AT(cudaMemcpyAsync((p).d, (p).h, 4 * KiB, H2D, stream))

ERROR(sync_memops_on_a_pointer, "stream-race", "")
{
    Buffers p;
    unsigned on = !bug;
    DO(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p.d.address()));
    DO(cudaMemset(p.d, 0, 4 * KiB));
    UPLOAD(p, p.b);
    DO(cudaDeviceSynchronize());
}

ERROR(sync_memops_on_a_context, "stream-race", "")
{
    Buffers p;
    unsigned flags;
    DO(cuCtxGetFlags(&flags));
    DO(cuCtxSetFlags(bug ? flags : flags | CU_CTX_SYNC_MEMOPS));
    DO(cudaMemset(p.d, 0, 4 * KiB));
    UPLOAD(p, p.b);
    DO(cuCtxSetFlags(flags));
    DO(cudaDeviceSynchronize());
}

// Another process may wait for an exported event, and then tell this one.
ERROR(exported_event, "stream-race", "")
{
    Buffers p;
    cudaEvent_t event;
    cudaIpcEventHandle_t handle;
    DO(cudaEventCreateWithFlags(&event,
                                cudaEventDisableTiming | (bug ? 0 : cudaEventInterprocess)));
    DO(cudaMemsetAsync(p.d, 0, 4 * KiB, p.a));
    DO(cudaEventRecord(event, p.a));
    if (!bug)
        DO(cudaIpcGetEventHandle(&handle, event));
    UPLOAD(p, p.b);
    DO(cudaEventDestroy(event));
}

ERROR(batch_reads_its_source_in_the_call, "stream-race", "may still be reading")
{
    Buffers p;
    Device other(4 * KiB);
    void *to[] = {p.d};
    const void *from[] = {p.h};
    size_t sizes[] = {4 * KiB}, first = 0;
    cudaMemcpyAttributes attributes = {bug ? cudaMemcpySrcAccessOrderStream
                                           : cudaMemcpySrcAccessOrderDuringApiCall};
    DO(cudaMemcpyBatchAsync(to, from, sizes, 1, &attributes, &first, 1, p.a));
    AT(cudaMemcpyAsync(p.h, other, 4 * KiB, D2H, p.b));
}

ERROR(upload_waits_for_the_last_launch, "stream-race", "")
{
    Buffers p;
    Graph graph(p.a, [&] { DO(cudaMemsetAsync(p.d, 0, 4 * KiB, p.a)); });
    DO(cudaGraphLaunch(graph.ready(), p.a));
    if (!bug)
        DO(cudaGraphUpload(graph.exec, p.b));
    UPLOAD(p, p.b);
}

WARNING(launch_waits_for_the_last_launch, "stream-race", "")
{
    Buffers p;
    auto work = [&] { idle<<<1, 1, 0, p.a>>>(); };
    Graph graph(p.a, work), other(p.a, work);
    DO(cudaMemsetAsync(p.d, 0, 4 * KiB, p.a));
    DO(cudaGraphLaunch(graph.ready(), p.a));
    DO(cudaGraphLaunch(bug ? other.ready() : graph.exec, p.b));
    UPLOAD(p, p.b);
}

QUIET(events_of_launch_attributes)
{
    for (auto id :
         {cudaLaunchAttributeProgrammaticEvent, cudaLaunchAttributeLaunchCompletionEvent}) {
        Buffers p;
        cudaEvent_t event;
        DO(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        cudaLaunchAttribute attribute = {id};
        attribute.val.programmaticEvent.event = event; // both kinds start with the event
        cudaLaunchConfig_t config = {1, 1, 0, p.a, &attribute, 1};
        DO(cudaMemsetAsync(p.d, 0, 4 * KiB, p.a));
        DO(cudaLaunchKernelEx(&config, idle));
        DO(cudaStreamWaitEvent(p.b, event));
        UPLOAD(p, p.b);
        DO(cudaEventDestroy(event));
    }
}
