#include "device/contexts.h"

#include <sched.h>
#include <stdlib.h>

#include "device/kernels.h"
#include "device/mailbox.h"
#include "process/process.h"

enum {
    WAIT_STARTS_WITHIN_NS = 5000000
};

_Atomic(struct cw_context *) cw_contexts;
static atomic_int waits;

struct cw_context *cw_context_of(uint64_t handle)
{
    struct cw_context *context = handle ? cw_contexts : NULL;
    while (context && context->handle != handle)
        context = context->next;
    return context;
}

uint64_t cw_context_behind(uint64_t handle)
{
    const struct cw_context *context = cw_context_of(handle);
    return context && context->green ? context->share_of : handle;
}

uint64_t cw_current_context(void)
{
    return cw_context_behind(cw_current_handle());
}

struct cw_stream_facts cw_describe_stream(uint64_t stream)
{
    struct cw_stream_facts facts = {cw_current_context(), cw_current_device(), true};
    if (stream <= CW_STREAM_PER_THREAD)
        return facts;
    unsigned flags;
    CUcontext context;
    if (!cw_driver.cuStreamGetFlags((CUstream)stream, &flags))
        facts.blocking = !(flags & CU_STREAM_NON_BLOCKING);
    if (!cw_driver.cuStreamGetCtx((CUstream)stream, &context) &&
        cw_context_behind((uint64_t)context) != facts.context) {
        facts.context = cw_context_behind((uint64_t)context);
        facts.device = CW_NO_DEVICE;
    }
    return facts;
}

static struct cw_context *vacant_or_new(void)
{
    struct cw_context *context = cw_contexts;
    while (context && context->handle)
        context = context->next;
    if (!context && (context = calloc(1, sizeof *context))) {
        context->next = cw_contexts;
        cw_contexts = context;
    }
    return context;
}

static struct cw_context *add(uint64_t handle, int device, bool primary)
{
    cw_lock();
    for (struct cw_context *other = cw_contexts; primary && other; other = other->next)
        other->primary &= other->device != device;
    struct cw_context *context = cw_context_of(handle);
    if (!context && (context = vacant_or_new()))
        context->device = device;
    if (context) {
        context->primary |= primary;
        context->alive = true;
        context->handle = handle;
    }
    cw_unlock();
    return context;
}

struct cw_context *cw_context_current(void)
{
    uint64_t handle = cw_current_context();
    struct cw_context *context = cw_context_of(handle);
    return !handle || (context && context->alive) ? context
                                                  : add(handle, cw_current_device(), false);
}

int cw_context_device(uint64_t handle)
{
    uint64_t current = cw_current_context();
    const struct cw_context *context = cw_context_of(handle ? handle : current);
    if (context)
        return context->device;
    return !handle || handle == current ? cw_current_device() : CW_NO_DEVICE;
}

void cw_context_ended(uint64_t handle)
{
    struct cw_context *context = cw_context_of(handle);
    cw_kernels_forget();
    if (!context)
        return;
    cw_lock();
    context->alive = false;
    context->mailbox_state = CW_MAILBOX_CLOSED;
    if (!context->primary)
        context->handle = 0;
    context->green = NULL;
    cw_unlock();
}

void cw_context_note_primary(uint64_t handle, int device)
{
    add(handle, device, true);
}

uint64_t cw_primary_context(int device)
{
    cw_lock();
    const struct cw_context *context = cw_contexts;
    while (context && !(context->primary && context->device == device))
        context = context->next;
    cw_unlock();
    return context ? context->handle : 0;
}

void cw_context_note_green(CUgreenCtx green, int device)
{
    CUcontext handle, primary;
    /* The green context holds the primary one, so this neither starts nor ends that. */
    if (!cw_driver.cuCtxFromGreenCtx || cw_driver.cuCtxFromGreenCtx(&handle, green) ||
        cw_driver.cuDevicePrimaryCtxRetain(&primary, device))
        return;
    cw_driver.cuDevicePrimaryCtxRelease_v2(device);
    cw_context_note_primary((uint64_t)primary, device);
    cw_lock();
    struct cw_context *context = vacant_or_new();
    if (context) {
        context->device = device;
        context->share_of = (uint64_t)primary;
        context->green = green;
        context->handle = (uint64_t)handle;
    }
    cw_unlock();
}

struct cw_context *cw_context_of_green(CUgreenCtx green)
{
    struct cw_context *context = green ? cw_contexts : NULL;
    while (context && context->green != green)
        context = context->next;
    return context;
}

struct cw_saved_context cw_context_enter(const struct cw_context *context)
{
    struct cw_saved_context saved = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    uint64_t handle = context && context->alive ? context->handle : 0;
    cw_driver.cuThreadExchangeStreamCaptureMode(&saved.mode);
    saved.pushed = handle && handle != cw_current_handle() &&
                   !cw_driver.cuCtxPushCurrent_v2((CUcontext)handle);
    return saved;
}

void cw_context_leave(struct cw_saved_context saved)
{
    CUcontext popped;
    if (saved.pushed)
        cw_driver.cuCtxPopCurrent_v2(&popped);
    cw_driver.cuThreadExchangeStreamCaptureMode(&saved.mode);
}

/* A question to the legacy stream would spoil a capture. */
CUresult cw_context_fault(const struct cw_context *context)
{
    bool has_own_stream = context->mailbox_state == CW_MAILBOX_OPEN;
    if (!context->alive || (!has_own_stream && cw_any_capture()))
        return CUDA_SUCCESS;
    const char *hint;
    struct cw_saved_context saved = cw_context_enter(context);
    CUresult status =
        cw_current_context() != context->handle
            ? CUDA_SUCCESS
            : cw_driver.cuStreamQuery(has_own_stream ? context->stream : CU_STREAM_LEGACY);
    cw_context_leave(saved);
    return cw_classify(status, &hint) == CW_CONTEXT_LOST ? status : CUDA_SUCCESS;
}

/* Waiting for a context would spoil any capture in it, even one that a real free leaves alone. */
bool cw_context_wait(const struct cw_context *context)
{
    struct cw_saved_context saved = cw_context_enter(context);
    waits++;
    bool waited = !cw_any_capture() && !cw_driver.cuCtxSynchronize();
    waits--;
    cw_context_leave(saved);
    return waited;
}

void cw_contexts_let_waits_start(void)
{
    for (uint64_t end = cw_now() + WAIT_STARTS_WITHIN_NS; waits && cw_now() < end;)
        sched_yield();
}
