/* CUDA's start, the look-up of entry points, and the end of contexts. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "driver/driver.h"
#include "hooks/ops.h"
#include "hooks/static_runtime.h"
#include "process/process.h"
#include "recording/device_times.h"

enum {
    DEVICES_MAX = 256
};

CW_INNER_HOOK(cuInit, (unsigned, flags))
{
    int status = cw_forward(entry), saved_errno = errno;
    if (!status)
        cw_process_start();
    if (!status && cw_process.watching && entry->binding.looked_up)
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
    return library && *symbol ? (cw_function *)cw_process.shim->lookup(library, symbol) : NULL;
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
                    return (void *)cw_process.shim->wrap(call, per_thread, (cw_function *)function);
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

static _Atomic uint64_t primary_contexts[DEVICES_MAX];

static uint64_t primary_context(CUdevice device)
{
    return (unsigned)device < DEVICES_MAX ? primary_contexts[device] : 0;
}

CW_INNER_HOOK(cuDevicePrimaryCtxRetain, (CUcontext *, out), (CUdevice, device))
{
    int status = cw_forward(entry);
    if (!status && (unsigned)a->device < DEVICES_MAX)
        primary_contexts[a->device] = CW_ADDRESS(*a->out);
    return status;
}

static void ends_context(struct cw_op *op, uint64_t context)
{
    op->kind = CW_OP_RESET;
    op->context = op->address = context;
}

static int release(const struct cw_entry *entry, CUdevice device)
{
    cw_device_times_pause();
    int status = cw_forward(entry), active = 1;
    unsigned flags;
    bool ended =
        !status && !cw_driver.cuDevicePrimaryCtxGetState(device, &flags, &active) && !active;
    cw_device_times_resume(ended ? primary_context(device) : 0);
    if (!ended)
        return status;
    struct cw_step step = {0};
    ends_context(&step.op, primary_context(device));
    return cw_account(entry, &step, status);
}

#define CONTEXT_ENDINGS(version)                                                 \
    CW_HOOK_LOOSE(cuDevicePrimaryCtxReset##version, (CUdevice, device))          \
    {                                                                            \
        ends_context(op, primary_context(a->device));                            \
    }                                                                            \
    CW_HOOK_LOOSE(cuCtxDestroy##version, (CUcontext, context))                   \
    {                                                                            \
        ends_context(op, CW_ADDRESS(a->context));                                \
    }                                                                            \
    CW_CUSTOM_HOOK_LOOSE(cuDevicePrimaryCtxRelease##version, (CUdevice, device)) \
    {                                                                            \
        return release(entry, a->device);                                        \
    }

CONTEXT_ENDINGS()
CONTEXT_ENDINGS(_v2)
