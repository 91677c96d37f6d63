/* From an entry point to its hook, with the real function that this caller would have reached. */
#include <errno.h>
#include <stdint.h>

#include "shim/internal.h"

enum {
    CUDA_NO_DEVICE = 100,
    CALLERS = 4096,
    CALLER_PROBES = 16
};

static _Thread_local struct cw_binding binding __attribute__((tls_model("initial-exec")));

static _Atomic(cw_function *) exported[CW_EXPORTED_DOORS];

static struct {
    _Atomic(cw_function *) real;
    unsigned exported_door;
} spare[CW_SPARE_DOORS];
static atomic_uint spare_count;

/* For names that resolve differently from one library to the next. Entries are never replaced. */
static struct {
    _Atomic uint64_t key;
    _Atomic(cw_function *) real;
} by_caller[CALLERS];

const struct cw_binding *cw_binding(void)
{
    return &binding;
}

/* A weak reference finds this library's export even where there is no CUDA. */
static int absent(void)
{
    return CUDA_NO_DEVICE;
}

static cw_function *search(unsigned door, void *caller, bool *for_all)
{
    enum cw_call call = door / CW_DOORS_PER_CALL;
    const char *name = cw_call_symbol(call, door & CW_DOOR_PER_THREAD);
    const char *version = door & CW_DOOR_RUNTIME_13 ? "libcudart.so.13" : "libcudart.so.12";
    int saved_errno = errno;
    void *real = cw_call_layer(call) <= CW_LAYER_NAMED
                     ? cw_find_runtime(name, version, caller, for_all)
                     : cw_find_unversioned(name, caller, for_all);
    dlerror();
    errno = saved_errno;
    return (cw_function *)real;
}

static cw_function *resolve(unsigned door, void *caller)
{
    uint64_t key = (uint64_t)caller ^ (uint64_t)door << 52;
    size_t slot = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 52);
    for (size_t i = slot; i < slot + CALLER_PROBES && by_caller[i % CALLERS].key; i++) {
        if (by_caller[i % CALLERS].key == key && by_caller[i % CALLERS].real)
            return by_caller[i % CALLERS].real;
    }
    bool for_all = false;
    cw_function *real = search(door, caller, &for_all);
    if (real && for_all)
        exported[door] = real;
    for (size_t i = slot; i < slot + CALLER_PROBES && real && !for_all; i++) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(&by_caller[i % CALLERS].key, &empty, key)) {
            by_caller[i % CALLERS].real = real;
            break;
        }
    }
    return real;
}

cw_function *cw_route(unsigned door, void *caller)
{
    bool looked_up = door >= CW_EXPORTED_DOORS;
    cw_function *real;
    if (looked_up) {
        real = spare[door - CW_EXPORTED_DOORS].real;
        door = spare[door - CW_EXPORTED_DOORS].exported_door;
    } else if (!(real = exported[door]) && !(real = resolve(door, caller))) {
        return (cw_function *)absent;
    }
    const struct cw_core *core = cw_core;
    if (!core && !(core = cw_open_core()))
        return real;
    binding = (struct cw_binding){real, caller, door / CW_DOORS_PER_CALL, door & CW_DOOR_PER_THREAD,
                                  looked_up};
    return *core->hooks[binding.call];
}

cw_function *cw_wrap(enum cw_call call, bool per_thread, cw_function *real)
{
    unsigned door = call * CW_DOORS_PER_CALL + per_thread, index = 0, count = spare_count;
    while (index < count && index < CW_SPARE_DOORS &&
           (spare[index].real != real || spare[index].exported_door != door))
        index++;
    if (index == count && (index = spare_count++) < CW_SPARE_DOORS) {
        spare[index].exported_door = door;
        spare[index].real = real;
    }
    if (index >= CW_SPARE_DOORS)
        return real;
    return (cw_function *)(uintptr_t)(cw_spare_doors + (size_t)index * CW_SPARE_DOOR_BYTES);
}
