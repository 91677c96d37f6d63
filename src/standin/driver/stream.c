// Streams and host callbacks.
#include "standin/driver/stream.h"

static void destroy_stream(void *object)
{
    CUstream stream = object;
    if (stream->capture)
        cw_capture_abandon(stream);
    cw_object_forget(stream);
    stream->destroyed = true;
    if (!stream->queue)
        free(stream);
}

static CUstream new_stream(void)
{
    return cw_object_new(sizeof(struct CUstream_st), CW_STREAM, cw_thread.context, destroy_stream);
}

static CUstream own_thread_stream(CUcontext context)
{
    CUstream stream = context->thread_streams;
    while (stream && !pthread_equal(stream->thread, pthread_self()))
        stream = stream->next_thread_stream;
    if (stream)
        return stream;
    stream = new_stream();
    if (stream) {
        stream->thread = pthread_self();
        LL_PREPEND2(context->thread_streams, stream, next_thread_stream);
    }
    return stream;
}

int cw_stream_find(CUstream handle, CUstream *stream)
{
    if (handle > CU_STREAM_PER_THREAD) {
        REQUIRE_HANDLE(handle, CW_STREAM);
        *stream = handle;
        return handle->object.context->fault;
    }
    CUcontext context = cw_thread.context;
    TRY(cw_context_status(context));
    if (!context->legacy_stream)
        context->legacy_stream = new_stream();
    bool per_thread = handle ? handle == CU_STREAM_PER_THREAD : cw_thread.per_thread_stream;
    *stream = per_thread ? own_thread_stream(context) : context->legacy_stream;
    ALLOCATED(*stream);
    return CUDA_SUCCESS;
}

int cw_stream_for_work(CUstream handle, CUstream *stream)
{
    TRY(cw_stream_find(handle, stream));
    if ((*stream)->queue) {
        cw_wait_for_room(*stream);
        TRY(cw_stream_find(handle, stream));
    }
    CUcontext context = (*stream)->object.context;
    if (*stream == context->legacy_stream)
        return cw_capture_forbids_legacy(context, true);
    return (*stream)->capture && (*stream)->capture->spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                            : 0;
}

ENTRY(cuStreamCreateWithPriority, CUstream *stream, unsigned flags, int priority)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING);
    *stream = new_stream();
    ALLOCATED(*stream);
    (*stream)->flags = flags;
    (*stream)->priority = priority > 0                      ? 0
                          : priority < CW_GREATEST_PRIORITY ? CW_GREATEST_PRIORITY
                                                            : priority;
    return CUDA_SUCCESS;
}

ENTRY(cuStreamCreate, CUstream *stream, unsigned flags)
{
    return cuStreamCreateWithPriority(stream, flags, 0);
}

ENTRY(cuStreamDestroy_v2, CUstream stream)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE_HANDLE(stream, CW_STREAM);
    int fault = stream->object.context->fault;
    destroy_stream(stream);
    return fault;
}

// Finds `stream`, and then answers with an expression of it.
#define ABOUT(stream, result, value)                    \
    __extension__({                                     \
        int status = cw_stream_find(stream, &(stream)); \
        status ? status : ANSWER(result, value);        \
    })

// Unlike the other queries, this one answers in a host callback.
static int get_flags(CUstream stream, unsigned *flags, bool per_thread)
{
    ENTER_AS(NEEDS_INIT, per_thread);
    return ABOUT(stream, flags, stream->flags);
}

ENTRY(cuStreamGetFlags, CUstream stream, unsigned *flags)
{
    return get_flags(stream, flags, false);
}

ENTRY(cuStreamGetFlags_ptsz, CUstream stream, unsigned *flags)
{
    return get_flags(stream, flags, true);
}

PTSZ(cuStreamGetPriority, (CUstream stream, int *priority),
     ABOUT(stream, priority, stream->priority))
PTSZ(cuStreamGetId, (CUstream stream, unsigned long long *id), ABOUT(stream, id, stream->object.id))
PTSZ(cuStreamGetDevice, (CUstream stream, CUdevice *device),
     ABOUT(stream, device, stream->object.context->device))
PTSZ(cuStreamGetCtx, (CUstream stream, CUcontext *context),
     ABOUT(stream, context, stream->object.context))
PTSZ(cuStreamGetCtx_v2, (CUstream stream, CUcontext *context, CUgreenCtx *green),
     (PUT(green, NULL), ABOUT(stream, context, stream->object.context)))

static int await(CUstream stream, bool block)
{
    TRY(cw_stream_for_work(stream, &stream));
    TRY(cw_capture_forbids_stream(stream));
    TRY(cw_capture_forbids_call());
    if (!block)
        return cw_is_idle(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    CUcontext context = stream->object.context;
    cw_wait_for_stream(stream);
    return context->fault;
}

PTSZ(cuStreamQuery, (CUstream stream), await(stream, false))
PTSZ(cuStreamSynchronize, (CUstream stream), await(stream, true))

static int launch_host_function(CUstream stream, CUhostFn function, void *data)
{
    TRY(cw_stream_for_work(stream, &stream));
    return cw_submit(stream, &(cw_work){.type = CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}});
}

struct stream_callback {
    CUstreamCallback function;
    CUstream handle;
    void *data;
};

static void call_back(void *data)
{
    struct stream_callback callback = *(struct stream_callback *)data;
    free(data);
    callback.function(callback.handle, CUDA_SUCCESS, callback.data);
}

static int add_callback(CUstream handle, CUstreamCallback function, void *data, unsigned flags)
{
    CUstream stream;
    TRY(cw_stream_for_work(handle, &stream));
    REQUIRE(function && !flags);
    TRY(cw_capture_forbids_stream(stream));
    struct stream_callback *callback = malloc(sizeof *callback);
    ALLOCATED(callback);
    *callback = (struct stream_callback){function, handle, data};
    cw_work work = {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {call_back, callback}};
    int status = cw_submit(stream, &work);
    if (status)
        free(callback);
    return status; // NOLINT(clang-analyzer-unix.Malloc): call_back frees it
}

PTSZ(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data),
     launch_host_function(stream, function, data))
PTSZ(cuStreamAddCallback, (CUstream stream, CUstreamCallback function, void *data, unsigned flags),
     add_callback(stream, function, data, flags))
