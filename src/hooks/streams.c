/* Streams and events. The calls that wait are traced; the rest only move a stream's clock. */
#include "device/contexts.h"
#include "driver/queries.h"
#include "hooks/ops.h"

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
    if (!step->op.context || cw_context_behind(step->op.context) == cw_current_context())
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

static void orders_on(struct cw_op *op, CUstream stream, enum cw_ordering what, uint64_t event,
                      enum cw_work work)
{
    cw_orders(op, what, event, work);
    cw_on_stream(op, stream);
}

CW_HOOK(cuStreamQuery, (CUstream, stream))
{
    orders_on(op, a->stream, CW_SEEN_DONE, 0, CW_PLAIN_WORK);
}

CW_HOOK(cuEventQuery, (CUevent, event))
{
    cw_orders(op, CW_SEEN_DONE, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

#define ELAPSED_TIME(version)                                                           \
    CW_CUSTOM_HOOK_LOOSE(cuEventElapsedTime##version, (float *, out), (CUevent, start), \
                         (CUevent, end))                                                \
    {                                                                                   \
        struct cw_step steps[2] = {0};                                                  \
        cw_orders(&steps[0].op, CW_SEEN_DONE, CW_ADDRESS(a->start), CW_PLAIN_WORK);     \
        cw_orders(&steps[1].op, CW_SEEN_DONE, CW_ADDRESS(a->end), CW_PLAIN_WORK);       \
        return cw_perform(entry, steps, 2);                                             \
    }

ELAPSED_TIME()
ELAPSED_TIME(_v2)

/* It waits for the device "if necessary", which cannot be told from here. */
CW_HOOK(cuCtxSetLimit, (CUlimit, limit), (size_t, value))
{
    if (a->limit == CU_LIMIT_STACK_SIZE)
        cw_orders(op, CW_SEEN_DONE, 0, CW_PLAIN_WORK);
}

CW_HOOK(cuEventRecord, (CUevent, event), (CUstream, stream))
{
    orders_on(op, a->stream, CW_RECORD, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

CW_HOOK(cuEventRecordWithFlags, (CUevent, event), (CUstream, stream), (unsigned, flags))
{
    orders_on(op, a->stream, CW_RECORD, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

CW_HOOK(cuStreamWaitEvent, (CUstream, stream), (CUevent, event), (unsigned, flags))
{
    orders_on(op, a->stream, CW_AWAIT, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

#define VALUE_HOOKS(bits, version)                                                               \
    CW_HOOK_LOOSE(cuStreamWriteValue##bits##version, (CUstream, stream), (CUdeviceptr, address), \
                  (cuuint##bits##_t, value), (unsigned, flags))                                  \
    {                                                                                            \
        orders_on(op, a->stream, CW_RECORD, a->address, CW_SIGNAL);                              \
    }                                                                                            \
    CW_HOOK_LOOSE(cuStreamWaitValue##bits##version, (CUstream, stream), (CUdeviceptr, address),  \
                  (cuuint##bits##_t, value), (unsigned, flags))                                  \
    {                                                                                            \
        orders_on(op, a->stream, CW_AWAIT, a->address, CW_OPAQUE_WORK);                          \
    }

VALUE_HOOKS(32, )
VALUE_HOOKS(32, _v2)
VALUE_HOOKS(64, )
VALUE_HOOKS(64, _v2)

CW_HOOK_LOOSE(cuStreamBatchMemOp, (CUstream, stream), (unsigned, count), (void *, list),
              (unsigned, flags))
{
    orders_on(op, a->stream, CW_RECORD, 0, CW_OPAQUE_WORK);
}

CW_HOOK(cuStreamBatchMemOp_v2, (CUstream, stream), (unsigned, count),
        (CUstreamBatchMemOpParams *, list), (unsigned, flags))
{
    orders_on(op, a->stream, CW_RECORD, 0, CW_OPAQUE_WORK);
}

CW_HOOK(cuWaitExternalSemaphoresAsync, (const CUexternalSemaphore *, semaphores),
        (const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *, list), (unsigned, count), (CUstream, stream))
{
    orders_on(op, a->stream, CW_RECORD, 0, CW_OPAQUE_WORK);
}

CW_HOOK(cuSignalExternalSemaphoresAsync, (const CUexternalSemaphore *, semaphores),
        (const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *, list), (unsigned, count),
        (CUstream, stream))
{
    orders_on(op, a->stream, CW_RECORD, 0, CW_SIGNAL);
}

#define CONTEXT_EVENT_HOOKS(prefix, type)                              \
    CW_HOOK(prefix##RecordEvent, (type, context), (CUevent, event))    \
    {                                                                  \
        cw_orders(op, CW_RECORD, CW_ADDRESS(a->event), CW_PLAIN_WORK); \
    }                                                                  \
    CW_HOOK(prefix##WaitEvent, (type, context), (CUevent, event))      \
    {                                                                  \
        cw_orders(op, CW_AWAIT, CW_ADDRESS(a->event), CW_PLAIN_WORK);  \
    }

CONTEXT_EVENT_HOOKS(cuCtx, CUcontext)
CONTEXT_EVENT_HOOKS(cuGreenCtx, CUgreenCtx)

CW_HOOK(cuIpcGetEventHandle, (CUipcEventHandle *, out), (CUevent, event))
{
    cw_orders(op, CW_SHARE_EVENT, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

CW_HOOK(cuIpcOpenEventHandle, (CUevent *, out), (CUipcEventHandle, handle))
{
    cw_orders(op, CW_SHARE_EVENT, 0, CW_PLAIN_WORK);
    step->address_out = a->out;
}

CW_HOOK(cuEventDestroy_v2, (CUevent, event))
{
    cw_orders(op, CW_DROP_EVENT, CW_ADDRESS(a->event), CW_PLAIN_WORK);
}

CW_HOOK(cuStreamDestroy_v2, (CUstream, stream))
{
    cw_orders(op, CW_CLOSE_STREAM, CW_ADDRESS(a->stream), CW_PLAIN_WORK);
}
