/* From an entry point to its hook, with the real function that this caller would have reached. */
#include <errno.h>
#include <stdint.h>

#include "shim/internal.h"

enum {
    CUDA_NO_DEVICE = 100,
    CALLERS = 4096,
    CALLER_PROBES = 16
};

static _Thread_local struct cw_shim_thread thread __attribute__((tls_model("initial-exec")));

static _Atomic(cw_function *) exported[CW_EXPORTED_TRAMPOLINES];

static struct {
    _Atomic(cw_function *) real;
    unsigned exported_trampoline;
} spare[CW_SPARE_TRAMPOLINES];
static atomic_uint spare_count;

/* For names that resolve differently from one library to the next. Entries are never replaced. */
static struct {
    _Atomic uint64_t key;
    _Atomic(cw_function *) real;
} by_caller[CALLERS];

ptrdiff_t cw_shim_thread_offset(void)
{
    return (char *)&thread - (char *)__builtin_thread_pointer();
}

/* A weak reference finds this library's export even where there is no CUDA. */
static int absent(void)
{
    return CUDA_NO_DEVICE;
}

static cw_function *search(unsigned trampoline, void *caller, bool *for_all)
{
    enum cw_call call = trampoline / CW_TRAMPOLINES_PER_CALL;
    const char *name = cw_call_symbol(call, trampoline & CW_TRAMPOLINE_PER_THREAD);
    const char *version =
        trampoline & CW_TRAMPOLINE_RUNTIME_13 ? "libcudart.so.13" : "libcudart.so.12";
    int saved_errno = errno;
    void *real = cw_call_layer(call) <= CW_LAYER_NAMED
                     ? cw_find_runtime(name, version, caller, for_all)
                     : cw_find_unversioned(name, caller, for_all);
    dlerror();
    errno = saved_errno;
    return (cw_function *)real;
}

static cw_function *resolve(unsigned trampoline, void *caller)
{
    uint64_t key = (uint64_t)caller ^ (uint64_t)trampoline << 52;
    size_t slot = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 52);
    for (size_t i = slot; i < slot + CALLER_PROBES && by_caller[i % CALLERS].key; i++) {
        if (by_caller[i % CALLERS].key == key && by_caller[i % CALLERS].real)
            return by_caller[i % CALLERS].real;
    }
    bool for_all = false;
    cw_function *real = search(trampoline, caller, &for_all);
    if (real && for_all)
        exported[trampoline] = real;
    for (size_t i = slot; i < slot + CALLER_PROBES && real && !for_all; i++) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(&by_caller[i % CALLERS].key, &empty, key)) {
            by_caller[i % CALLERS].real = real;
            break;
        }
    }
    return real;
}

cw_function *cw_route(unsigned trampoline, void *caller)
{
    bool looked_up = trampoline >= CW_EXPORTED_TRAMPOLINES;
    cw_function *real;
    if (looked_up) {
        real = spare[trampoline - CW_EXPORTED_TRAMPOLINES].real;
        trampoline = spare[trampoline - CW_EXPORTED_TRAMPOLINES].exported_trampoline;
    } else if (!(real = exported[trampoline]) && !(real = resolve(trampoline, caller))) {
        return (cw_function *)absent;
    }
    const struct cw_core *core = cw_core;
    if (!core && !(core = cw_open_core()))
        return real;
    thread.binding = (struct cw_binding){real, caller, trampoline / CW_TRAMPOLINES_PER_CALL,
                                         trampoline & CW_TRAMPOLINE_PER_THREAD, looked_up};
    return *core->hooks[thread.binding.call];
}

cw_function *cw_wrap(enum cw_call call, bool per_thread, cw_function *real)
{
    unsigned trampoline = call * CW_TRAMPOLINES_PER_CALL + per_thread, index = 0,
             count = spare_count;
    while (index < count && index < CW_SPARE_TRAMPOLINES &&
           (spare[index].real != real || spare[index].exported_trampoline != trampoline))
        index++;
    if (index == count && (index = spare_count++) < CW_SPARE_TRAMPOLINES) {
        spare[index].exported_trampoline = trampoline;
        spare[index].real = real;
    }
    if (index >= CW_SPARE_TRAMPOLINES)
        return real;
    return (cw_function *)(uintptr_t)(cw_spare_trampolines +
                                      (size_t)index * CW_SPARE_TRAMPOLINE_BYTES);
}
