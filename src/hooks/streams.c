/* Streams, events and launches. Only the calls that wait are ops of their own; the rest
 * just move a stream's clock, with no stack and no trace event. */

#include "checks/zones/strict.h"
#include "driver/queries.h"
#include "hooks/ops.h"
#include "process/process.h"
#include "recording/device_times.h"

static struct cw_order *const order = &cw_process.model.order;

/* Forwards the call. If it really went into the stream, returns true with the model locked. */
static bool enqueue(const struct cw_entry *entry, CUstream handle, int *status, int *lane)
{
    *status = cw_pass_status(entry, cw_forward(entry));
    uint64_t stream = cw_stream_of(entry, handle);
    if (*status || cw_is_capturing(stream))
        return false;
    *lane = cw_lock_lane(stream);
    return true;
}

static uint64_t digest(uint64_t stream)
{
    uint64_t context = stream > CW_STREAM_PER_THREAD ? 0 : cw_current_context();
    return stream ^ context ^ (uint64_t)cw_thread_id() << 42;
}

static int launch(const struct cw_entry *entry, CUstream handle)
{
    int status = cw_forward(entry);
    uint64_t stream = cw_stream_of(entry, handle);
    if (status || cw_is_capturing(stream))
        return cw_pass_status(entry, status);
    uint64_t run = digest(stream);
    if (atomic_load_explicit(&cw_process.launch_run.stream, memory_order_relaxed) == run) {
        /* A run is one thread's, and a locked add would wait for the launch's writes to land. */
        _Atomic uint64_t *launches = &cw_process.launch_run.launches;
        atomic_store_explicit(launches, atomic_load_explicit(launches, memory_order_relaxed) + 1,
                              memory_order_relaxed);
        return status;
    }
    int lane = cw_lock_lane(stream);
    cw_model_kernels(&cw_process.model, lane, 1);
    if (cw_process.strict)
        cw_strict_launched(lane);
    else
        atomic_store_explicit(&cw_process.launch_run.stream, run, memory_order_relaxed);
    cw_unlock();
    return status;
}

#define LAUNCH_PARAMETERS                                                                        \
    (CUfunction, kernel), (unsigned, grid_x), (unsigned, grid_y), (unsigned, grid_z),            \
        (unsigned, block_x), (unsigned, block_y), (unsigned, block_z), (unsigned, shared_bytes), \
        (CUstream, stream), (void **, parameters)

CW_CUSTOM_HOOK(cuLaunchKernel, LAUNCH_PARAMETERS, (void **, extra))
{
    return launch(entry, a->stream);
}

CW_CUSTOM_HOOK(cuLaunchCooperativeKernel, LAUNCH_PARAMETERS)
{
    return launch(entry, a->stream);
}

CW_CUSTOM_HOOK(cuLaunchKernelEx, (const CUlaunchConfig *, config), (CUfunction, kernel),
               (void **, parameters), (void **, extra))
{
    return launch(entry, a->config ? a->config->hStream : NULL);
}

CW_CUSTOM_HOOK_LOOSE(cuMemBatchDecompressAsync, (void *, list), (size_t, count), (unsigned, flags),
                     (size_t *, failed), (CUstream, stream))
{
    return launch(entry, a->stream);
}

static void waits_for_device(struct cw_step *step)
{
    step->op.device = cw_current_device();
}

/* It has no parameter, which the macros cannot say; one that is never read does no harm. */
CW_HOOK_LOOSE(cuCtxSynchronize, (void *, nothing))
{
    op->kind = CW_OP_WAIT;
    step->complete = waits_for_device;
}

static void waits_for_context(struct cw_step *step)
{
    if (!step->op.context || step->op.context == cw_current_context())
        waits_for_device(step);
}

CW_HOOK_LOOSE(cuCtxSynchronize_v2, (CUcontext, context))
{
    op->kind = CW_OP_WAIT;
    op->context = CW_ADDRESS(a->context);
    step->complete = waits_for_context;
}

CW_HOOK(cuStreamSynchronize, (CUstream, stream))
{
    op->kind = CW_OP_WAIT;
    cw_on_stream(op, a->stream);
}

CW_HOOK(cuEventSynchronize, (CUevent, event))
{
    op->kind = CW_OP_WAIT;
    op->address = CW_ADDRESS(a->event);
}

CW_CUSTOM_HOOK(cuStreamQuery, (CUstream, stream))
{
    int status, lane;
    if (enqueue(entry, a->stream, &status, &lane)) {
        cw_order_host_waited(order, lane, order->now);
        cw_unlock();
        cw_device_times_collect();
    }
    return status;
}

static int sees_events_done(const struct cw_entry *entry, CUevent first, CUevent second)
{
    int status = cw_pass_status(entry, cw_forward(entry));
    if (status)
        return status;
    cw_lock();
    cw_order_host_waited_event(order, CW_ADDRESS(first), order->now);
    if (second)
        cw_order_host_waited_event(order, CW_ADDRESS(second), order->now);
    cw_unlock();
    cw_device_times_collect();
    return status;
}

CW_CUSTOM_HOOK(cuEventQuery, (CUevent, event))
{
    return sees_events_done(entry, a->event, NULL);
}

CW_CUSTOM_HOOK_LOOSE(cuEventElapsedTime, (float *, out), (CUevent, start), (CUevent, end))
{
    return sees_events_done(entry, a->start, a->end);
}

CW_CUSTOM_HOOK_LOOSE(cuEventElapsedTime_v2, (float *, out), (CUevent, start), (CUevent, end))
{
    return sees_events_done(entry, a->start, a->end);
}

/* A value in memory serves as an event too, under its address. */
static int record(const struct cw_entry *entry, CUstream stream, uint64_t event, enum cw_work work)
{
    int status, lane;
    if (enqueue(entry, stream, &status, &lane)) {
        if (work != CW_PLAIN_WORK)
            cw_order_issue(order, lane, work);
        if (event)
            cw_order_record(order, event, lane);
        if (cw_process.strict && work != CW_PLAIN_WORK)
            cw_strict_unseen_work(lane);
        cw_unlock();
    }
    return status;
}

static int await(const struct cw_entry *entry, CUstream stream, uint64_t event, enum cw_work work)
{
    int status, lane;
    if (enqueue(entry, stream, &status, &lane)) {
        cw_order_wait(order, lane, event);
        if (work != CW_PLAIN_WORK)
            cw_order_issue(order, lane, work);
        if (cw_process.strict && order->lanes[lane].opaque == order->now)
            cw_strict_unseen_work(lane);
        cw_unlock();
    }
    return status;
}

CW_CUSTOM_HOOK(cuEventRecord, (CUevent, event), (CUstream, stream))
{
    return record(entry, a->stream, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

CW_CUSTOM_HOOK(cuEventRecordWithFlags, (CUevent, event), (CUstream, stream), (unsigned, flags))
{
    return record(entry, a->stream, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

CW_CUSTOM_HOOK(cuStreamWaitEvent, (CUstream, stream), (CUevent, event), (unsigned, flags))
{
    return await(entry, a->stream, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

#define VALUE_HOOKS(bits, version)                                                             \
    CW_CUSTOM_HOOK_LOOSE(cuStreamWriteValue##bits##version, (CUstream, stream),                \
                         (CUdeviceptr, address), (cuuint##bits##_t, value), (unsigned, flags)) \
    {                                                                                          \
        return record(entry, a->stream, a->address, CW_SIGNAL);                                \
    }                                                                                          \
    CW_CUSTOM_HOOK_LOOSE(cuStreamWaitValue##bits##version, (CUstream, stream),                 \
                         (CUdeviceptr, address), (cuuint##bits##_t, value), (unsigned, flags)) \
    {                                                                                          \
        return await(entry, a->stream, a->address, CW_OPAQUE_WORK);                            \
    }

VALUE_HOOKS(32, )
VALUE_HOOKS(32, _v2)
VALUE_HOOKS(64, )
VALUE_HOOKS(64, _v2)

CW_CUSTOM_HOOK_LOOSE(cuStreamBatchMemOp, (CUstream, stream), (unsigned, count), (void *, list),
                     (unsigned, flags))
{
    return record(entry, a->stream, 0, CW_OPAQUE_WORK);
}

CW_CUSTOM_HOOK(cuStreamBatchMemOp_v2, (CUstream, stream), (unsigned, count),
               (CUstreamBatchMemOpParams *, list), (unsigned, flags))
{
    return record(entry, a->stream, 0, CW_OPAQUE_WORK);
}

CW_CUSTOM_HOOK(cuWaitExternalSemaphoresAsync, (const CUexternalSemaphore *, semaphores),
               (const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *, list), (unsigned, count),
               (CUstream, stream))
{
    return record(entry, a->stream, 0, CW_OPAQUE_WORK);
}

CW_CUSTOM_HOOK(cuSignalExternalSemaphoresAsync, (const CUexternalSemaphore *, semaphores),
               (const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *, list), (unsigned, count),
               (CUstream, stream))
{
    return record(entry, a->stream, 0, CW_SIGNAL);
}

static int for_whole_context(const struct cw_entry *entry, CUevent event, bool records)
{
    int status = cw_forward(entry);
    if (status)
        return status;
    cw_lock();
    if (records)
        cw_order_record(order, CW_ADDRESS(event), CW_NO_LANE);
    else
        cw_order_wait(order, CW_NO_LANE, CW_ADDRESS(event));
    cw_unlock();
    return status;
}

#define CONTEXT_EVENT_HOOKS(prefix, type)                                  \
    CW_CUSTOM_HOOK(prefix##RecordEvent, (type, context), (CUevent, event)) \
    {                                                                      \
        return for_whole_context(entry, a->event, true);                   \
    }                                                                      \
    CW_CUSTOM_HOOK(prefix##WaitEvent, (type, context), (CUevent, event))   \
    {                                                                      \
        return for_whole_context(entry, a->event, false);                  \
    }

CONTEXT_EVENT_HOOKS(cuCtx, CUcontext)
CONTEXT_EVENT_HOOKS(cuGreenCtx, CUgreenCtx)

CW_CUSTOM_HOOK(cuIpcOpenEventHandle, (CUevent *, out), (CUipcEventHandle, handle))
{
    int status = cw_forward(entry);
    if (status)
        return status;
    cw_lock();
    cw_order_import_event(order, CW_ADDRESS(*a->out));
    cw_unlock();
    return status;
}

/* These two forget first: once CUDA has, another thread may be given the same handle. */
CW_CUSTOM_HOOK(cuEventDestroy_v2, (CUevent, event))
{
    cw_lock();
    cw_order_drop_event(order, CW_ADDRESS(a->event));
    cw_unlock();
    return cw_forward(entry);
}

CW_CUSTOM_HOOK(cuStreamDestroy_v2, (CUstream, stream))
{
    cw_lock();
    if (CW_ADDRESS(a->stream) > CW_STREAM_PER_THREAD)
        cw_order_close(order, (struct cw_stream_key){.handle = CW_ADDRESS(a->stream)});
    cw_unlock();
    return cw_forward(entry);
}
