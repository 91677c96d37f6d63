/* Finds a CUPTI that the driver can serve. `cuwarden doctor` makes the same choice. */
#pragma once

#include <dlfcn.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct cw_cupti_search {
    int driver_version;    /* cuDriverGetVersion's, or 0 if there is no driver */
    const char *libraries; /* the folder of cuwarden's own */
    void *(*lookup)(void *library, const char *name);
};

/* From 13.0 on, CUPTI's version is the toolkit's: 130001. Before, it counted from 1. */
static inline int cw_cupti_major(void *library, const struct cw_cupti_search *search)
{
    int (*get_version)(uint32_t *) = search->lookup(library, "cuptiGetVersion");
    uint32_t version;
    if (!get_version || get_version(&version))
        return 0;
    return version >= 130000 ? (int)(version / 10000) : 12;
}

static inline void *cw_cupti_try(const char *path, const struct cw_cupti_search *search)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    int major = library ? cw_cupti_major(library, search) : 0;
    if (major && (!search->driver_version || major <= search->driver_version / 1000))
        return library;
    if (library)
        dlclose(library);
    return NULL;
}

/* The packages nvidia-cuda-cupti and nvidia-cuda-cupti-cu12, in the Python environment whose
 * prefix is `folder` followed by `rest`. The empty choice is for `pip install --target`. */
static inline void *cw_cupti_from_pip(const char *folder, const char *rest,
                                      const struct cw_cupti_search *search)
{
    char *pattern = NULL;
    size_t size;
    FILE *text = folder && *folder ? open_memstream(&pattern, &size) : NULL;
    if (!text)
        return NULL;
    for (; *folder; folder++)
        fprintf(text, *folder == '/' ? "%c" : "\\%c", *folder);
    fprintf(text,
            "%s/{lib*/python3*/*-packages/,}nvidia/"
            "{cu13/lib/libcupti.so.13,cuda_cupti/lib/libcupti.so.12}",
            rest);
    glob_t found = {0};
    void *library = NULL;
    if (fclose(text) == 0 && glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && !library; i++)
            library = cw_cupti_try(found.gl_pathv[i], search);
    globfree(&found);
    free(pattern);
    return library;
}

/* Returns a handle from dlopen, or NULL. CUWARDEN_CUPTI is where the build found it. */
static inline void *cw_cupti_open(const struct cw_cupti_search *search)
{
    static const char *const places[] = {"libcupti.so.13", "libcupti.so.12", CUWARDEN_CUPTI,
                                         "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so",
                                         "/usr/local/cuda/lib64/libcupti.so"};
    const char *const environments[][2] = {{search->libraries, "/" CUWARDEN_PREFIX_FROM_LIBDIR},
                                           {secure_getenv("VIRTUAL_ENV"), ""},
                                           {secure_getenv("CONDA_PREFIX"), ""},
                                           {secure_getenv("HOME"), "/.local"},
                                           {"/usr/local", ""}};
    void *library = NULL;
    for (size_t i = 0; i < sizeof places / sizeof *places && !library; i++)
        library = cw_cupti_try(places[i], search);
    for (size_t i = 0; i < sizeof environments / sizeof *environments && !library; i++)
        library = cw_cupti_from_pip(environments[i][0], environments[i][1], search);
    return library;
}
