/* How the program tells cuwarden what it is doing: <cuwarden/cuwarden.h>, NVTX and PyTorch. */
#include <stdlib.h>
#include <string.h>

#include "shim/internal.h"

static const struct cw_core *core(void)
{
    const struct cw_core *open = cw_core;
    return open ? open : cw_open_core();
}

CW_EXPORT uint64_t cuwarden_v1_begin(const char *name, unsigned flags)
{
    return core() ? core()->scope_begin(name, flags) : 0;
}

CW_EXPORT void cuwarden_v1_expect(uint64_t scope, const char *rule)
{
    if (core())
        core()->scope_expect(scope, rule);
}

CW_EXPORT int cuwarden_v1_end(uint64_t scope)
{
    return core() ? core()->scope_end(scope) : 0;
}

CW_EXPORT int InitializeInjectionNvtx2(const void *(*export_table)(unsigned id))
{
    return core() && core()->nvtx_attach(export_table);
}

CW_EXPORT int InitializeInjectionNvtxExtension(void *module)
{
    return core() && core()->nvtx_attach_extension(module);
}

/* NVTX has one tool. A profiler inside the program names itself only if no other is named, and
 * cuwarden gives way to it. */
CW_EXPORT int setenv(const char *name, const char *value, int replace)
{
    const char *volatile given = name; /* libc declares it non-null, but answers EINVAL */
    const char *tool = given && !strcmp(name, "NVTX_INJECTION64_PATH") ? getenv(name) : NULL;
    return CW_NEXT(setenv)(name, value,
                           replace || (tool && !strcmp(basename(tool), "libcuwarden.so")));
}

/* c10::reportMemoryUsageToProfiler, which PyTorch's caching allocator calls for every tensor. */
#define TORCH_REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

struct torch_device {
    int8_t type, index;
};

typedef void torch_report(void *address, int64_t bytes, size_t allocated, size_t reserved,
                          struct torch_device device);
CW_EXPORT torch_report cw_torch_report __asm__(TORCH_REPORT);

void cw_torch_report(void *address, int64_t bytes, size_t allocated, size_t reserved,
                     struct torch_device device)
{
    enum {
        TORCH_CUDA = 1
    };
    static _Atomic(torch_report *) real;
    if (!real) {
        bool for_all;
        real = (torch_report *)cw_find_unversioned(TORCH_REPORT, __builtin_return_address(0),
                                                   &for_all);
        dlerror();
    }
    const struct cw_core *open = cw_core;
    if (open && device.type == TORCH_CUDA)
        open->cache_used((uint64_t)address, bytes);
    if (real)
        real(address, bytes, allocated, reserved, device);
}
