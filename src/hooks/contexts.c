/* CUDA's start, the look-up of entry points, and the end of contexts. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "device/contexts.h"
#include "driver/driver.h"
#include "hooks/ops.h"
#include "hooks/static_runtime.h"
#include "process/lifecycle.h"

CW_INNER_HOOK(cuInit, (unsigned, flags))
{
    int status = cw_forward(entry), saved_errno = errno;
    if (!status)
        cw_process_start();
    if (!status && cw_process_is_watched() && entry->binding.looked_up)
        cw_static_runtime_watch(entry->binding.caller);
    errno = saved_errno;
    return status;
}

static cw_function *driver_export(enum cw_call call, bool per_thread)
{
    static _Atomic(void *) library;
    if (!library)
        library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const char *symbol = cw_call_symbol(call, per_thread);
    return library && *symbol ? (cw_function *)cw_process_shim()->lookup(library, symbol) : NULL;
}

/* cuBLAS asks for a kernel's attributes before each launch, so an idle hook would not be free. */
static void *hooked(enum cw_call call, bool per_thread, void *function)
{
    if (cw_hooks[call]->optional && !cw_is_replaced(call))
        return function;
    return (void *)cw_process_shim()->wrap(call, per_thread, (cw_function *)function);
}

/* Which version and stream form the driver chose is told by the pointer, and never guessed. */
static void *hooked_form(const char *name, void *function)
{
    size_t length = strlen(name);
    for (int exact = 1; exact >= 0; exact--) {
        for (enum cw_call call = 1; call < CW_CALL_COUNT; call++) {
            if (strncmp(cw_call_name(call), name, length + (size_t)exact) != 0 ||
                cw_call_layer(call) != CW_LAYER_DRIVER)
                continue;
            for (int per_thread = 0; per_thread < 2; per_thread++) {
                if (driver_export(call, per_thread) == (cw_function *)function)
                    return hooked(call, per_thread, function);
            }
        }
    }
    return function;
}

static int look_up(const struct cw_entry *entry, const char *name, void **function)
{
    int status = cw_forward(entry), saved_errno = errno;
    if (!status && *function) {
        *function = hooked_form(name, *function);
        dlerror();
    }
    errno = saved_errno;
    return status;
}

CW_INNER_HOOK_LOOSE(cuGetProcAddress, (const char *, name), (void **, out), (int, version),
                    (cuuint64_t, flags))
{
    return look_up(entry, a->name, a->out);
}

CW_INNER_HOOK(cuGetProcAddress_v2, (const char *, name), (void **, out), (int, version),
              (cuuint64_t, flags), (CUdriverProcAddressQueryResult *, result))
{
    return look_up(entry, a->name, a->out);
}

CW_INNER_HOOK(cuDevicePrimaryCtxRetain, (CUcontext *, out), (CUdevice, device))
{
    int status = cw_forward(entry);
    if (!status)
        cw_context_note_primary(CW_ADDRESS(*a->out), a->device);
    return status;
}

static void ends_context(struct cw_op *op, uint64_t context, int device)
{
    op->kind = CW_OP_RESET;
    op->context = op->address = context;
    op->device = device;
}

/* Only the last release ends a primary context. */
static void ask_whether_ended(struct cw_step *step)
{
    int active = 1;
    unsigned flags;
    if (step->status || cw_driver.cuDevicePrimaryCtxGetState(step->op.device, &flags, &active) ||
        active)
        step->op.kind = CW_OP_NONE;
}

#define CONTEXT_ENDINGS(version)                                                           \
    CW_HOOK_LOOSE(cuDevicePrimaryCtxReset##version, (CUdevice, device))                    \
    {                                                                                      \
        ends_context(op, cw_primary_context(a->device), a->device);                        \
    }                                                                                      \
    CW_HOOK_LOOSE(cuDevicePrimaryCtxRelease##version, (CUdevice, device))                  \
    {                                                                                      \
        ends_context(op, cw_primary_context(a->device), a->device);                        \
        step->complete = ask_whether_ended;                                                \
    }                                                                                      \
    CW_HOOK_LOOSE(cuCtxDestroy##version, (CUcontext, context))                             \
    {                                                                                      \
        uint64_t context = CW_ADDRESS(a->context);                                         \
        ends_context(op, context,                                                          \
                     cw_process_is_watched() ? cw_context_device(context) : CW_NO_DEVICE); \
    }

CONTEXT_ENDINGS()
CONTEXT_ENDINGS(_v2)

CW_CUSTOM_HOOK(cuGreenCtxCreate, (CUgreenCtx *, out), (CUdevResourceDesc, resources),
               (CUdevice, device), (unsigned, flags))
{
    int status = cw_forward(entry);
    if (!status)
        cw_context_note_green(*a->out, a->device);
    return status;
}

/* It releases its primary context. */
CW_CUSTOM_HOOK(cuGreenCtxDestroy, (CUgreenCtx, green))
{
    const struct cw_context *context = cw_context_of_green(a->green);
    if (!context)
        return cw_forward(entry);
    struct cw_step step = {.complete = ask_whether_ended};
    ends_context(&step.op, context->share_of, context->device);
    int status = cw_perform(entry, &step, 1);
    if (!status)
        cw_context_ended(context->handle);
    return status;
}
