// Events.
#include "standin/driver/stream.h"

static void destroy_event(void *object)
{
    free(((CUevent)object)->frontier.nodes);
    cw_object_delete(object);
}

ENTRY(cuEventCreate, CUevent *event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(event && flags < 2 * CU_EVENT_INTERPROCESS);
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
    *event = cw_object_new(sizeof **event, CW_EVENT, cw_thread.context, destroy_event);
    ALLOCATED(*event);
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

ENTRY(cuEventDestroy_v2, CUevent event)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE_HANDLE(event, CW_EVENT);
    int fault = event->object.context->fault;
    destroy_event(event);
    return fault;
}

static int record(CUevent event, CUstream stream, unsigned flags)
{
    TRY(cw_stream_for_work(stream, &stream));
    REQUIRE_OR(cw_is(event, CW_EVENT) && event->object.context == stream->object.context,
               CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL);
    REQUIRE_OR(!flags || stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    if (stream->capture && !flags)
        return cw_capture_record(stream, event);
    return cw_submit(stream,
                     &(cw_work){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {event}});
}

static int wait_for(CUstream stream, CUevent event, unsigned flags)
{
    TRY(cw_stream_for_work(stream, &stream));
    REQUIRE_HANDLE(event, CW_EVENT);
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL);
    REQUIRE_OR(!flags || stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    if (!flags && (stream->capture || event->capture))
        return cw_capture_wait(stream, event);
    return cw_submit(stream,
                     &(cw_work){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {event}});
}

PTSZ(cuEventRecord, (CUevent event, CUstream stream), record(event, stream, 0))
PTSZ(cuEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
     record(event, stream, flags))
PTSZ(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
     wait_for(stream, event, flags))

static int await(CUevent event, bool block)
{
    ENTER(block ? NEEDS_OWN_THREAD : NEEDS_INIT);
    REQUIRE_HANDLE(event, CW_EVENT);
    TRY(cw_capture_forbids_event(event));
    CUcontext context = event->object.context;
    if (block)
        cw_wait_for_mark(event->mark);
    else
        REQUIRE_OR(cw_is_reached(event->mark), CUDA_ERROR_NOT_READY);
    return context->fault;
}

ENTRY(cuEventQuery, CUevent event)
{
    return await(event, false);
}

ENTRY(cuEventSynchronize, CUevent event)
{
    return await(event, true);
}

static bool is_timed(CUevent event)
{
    return cw_is(event, CW_EVENT) && event->mark.serial &&
           !(event->flags & CU_EVENT_DISABLE_TIMING);
}

ENTRY(cuEventElapsedTime_v2, float *milliseconds, CUevent start, CUevent end)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(milliseconds);
    REQUIRE_OR(is_timed(start) && is_timed(end), CUDA_ERROR_INVALID_HANDLE);
    TRY(await(start, false));
    TRY(await(end, false));
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
}

OLD_ENTRY(cuEventElapsedTime, float *milliseconds, CUevent start, CUevent end)
{
    return cuEventElapsedTime_v2(milliseconds, start, end);
}
