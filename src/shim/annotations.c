/* How the program tells cuwarden what it is doing: <cuwarden/cuwarden.h> and NVTX. */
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
