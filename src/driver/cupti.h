/* Finds a CUPTI that the driver can serve. `cuwarden doctor` makes the same choice. */
#pragma once

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

/* From 13.0 on, CUPTI's version is the toolkit's: 130001. Before, it counted from 1. */
static inline int cw_cupti_major(void *library, void *(*lookup)(void *, const char *))
{
    int (*get_version)(uint32_t *) = lookup(library, "cuptiGetVersion");
    uint32_t version;
    if (!get_version || get_version(&version))
        return 0;
    return version >= 130000 ? (int)(version / 10000) : 12;
}

/* `driver_version` is cuDriverGetVersion's, or 0 if there is no driver. Returns a handle from
 * dlopen, or NULL. CUWARDEN_CUPTI is where the build found it. */
static inline void *cw_cupti_open(int driver_version, void *(*lookup)(void *, const char *))
{
    static const char *const places[] = {"libcupti.so.13", "libcupti.so.12", CUWARDEN_CUPTI,
                                         "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so",
                                         "/usr/local/cuda/lib64/libcupti.so"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        void *library = dlopen(places[i], RTLD_NOW | RTLD_LOCAL);
        int major = library ? cw_cupti_major(library, lookup) : 0;
        if (major && (!driver_version || major <= driver_version / 1000))
            return library;
        if (library)
            dlclose(library);
    }
    return NULL;
}
