/* Every runtime, static or shared, gets at the driver through dlsym. */
#include <string.h>

#include "shim/internal.h"

typedef void *dlsym_function(void *, const char *);

void *cw_libc_dlsym(void *handle, const char *name)
{
    static _Atomic(dlsym_function *) libc_dlsym;
    if (!libc_dlsym)
        libc_dlsym = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    /* No tail call: RTLD_NEXT must count from this library, whoever asks. */
    void *volatile function = libc_dlsym(handle, name);
    return function;
}

/* The lookup found this library's export, where the program would have found CUDA's or none. */
static void *behind_own_export(void *handle, const char *name, void *caller)
{
    void *function = cw_libc_dlsym(RTLD_NEXT, name);
    if (!function && handle == RTLD_DEFAULT)
        function = cw_find_in_scope_of(caller, name, NULL);
    if (!function)
        return cw_libc_dlsym(RTLD_NEXT, name); /* fails again, which sets dlerror */
    dlerror();
    return function;
}

/* Python looks an extension module's first function up just before it calls it. */
static void see_python_module(void *handle, const char *name)
{
    Dl_info module;
    void *function = strcmp(name, "PyInit_memory") ? NULL : cw_libc_dlsym(handle, name);
    if (function && dladdr(function, &module) && strstr(module.dli_fname, "cupy/cuda/memory.") &&
        cw_open_core())
        cw_core->cupy_loads();
}

struct cw_lookup cw_intercept_dlsym(void *handle, const char *name, void *caller)
{
    dlsym_function *next = CW_NEXT(dlsym);
    struct cw_lookup untouched = {(void *)next, NULL};
    bool per_thread;
    /* Sanitizers come here before libc is ready, so other names must cost no libc call. */
    if (handle != RTLD_NEXT && name && name[0] == 'P' && name[1] == 'y')
        see_python_module(handle, name);
    if (handle == RTLD_NEXT || !name || name[0] != 'c' || name[1] != 'u')
        return untouched;
    enum cw_call call = cw_call_from_symbol(name, &per_thread);
    void *function = call ? next(handle, name) : NULL;
    if (!function)
        return untouched;
    if (cw_is_own(function))
        function = behind_own_export(handle, name, caller);
    if (cw_is_in_library(function, "libcuda") || cw_is_in_library(function, "libcupti"))
        function = (void *)cw_wrap(call, per_thread, (cw_function *)function);
    return (struct cw_lookup){NULL, function};
}
