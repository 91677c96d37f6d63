/* Where a name would have led without cuwarden. A library that it leads into is kept open, since
 * the answer is remembered. */
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "shim/internal.h"

enum {
    RUNTIMES_MAX = 16
};

static struct link_map *library_at(const void *address)
{
    Dl_info info;
    struct link_map *library = NULL;
    return address && dladdr1(address, &info, (void **)&library, RTLD_DL_LINKMAP) ? library : NULL;
}

static bool is_named(const char *path, const char *name_start)
{
    return !strncmp(basename(path), name_start, strlen(name_start));
}

bool cw_is_own(const void *address)
{
    return address && library_at(address) == library_at(cw_spare_trampolines);
}

bool cw_is_in_library(const void *address, const char *name_start)
{
    const struct link_map *library = library_at(address);
    return library && is_named(library->l_name, name_start);
}

static void *kept_open(void *function)
{
    const struct link_map *library = library_at(function);
    if (library && *library->l_name)
        dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
    return function;
}

static void *find_in(const char *path, const char *name, const char *version)
{
    void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    void *function = version ? dlvsym(library, name, version) : cw_libc_dlsym(library, name);
    CW_NEXT(dlclose)(library);
    return cw_is_own(function) ? NULL : function;
}

void *cw_find_in_scope_of(void *caller, const char *name, const char *version)
{
    const struct link_map *library = library_at(caller);
    return library ? find_in(library->l_name, name, version) : NULL;
}

void *cw_find_unversioned(const char *name, void *caller, bool *for_all)
{
    void *function = cw_libc_dlsym(RTLD_NEXT, name);
    if (!function)
        function = find_in("libcuda.so.1", name, NULL);
    *for_all = function != NULL;
    return kept_open(function ? function : cw_find_in_scope_of(caller, name, NULL));
}

void *cw_find_anywhere(const char *name, void *caller)
{
    bool for_all;
    void *function = cw_find_unversioned(name, caller, &for_all);
    for (const struct link_map *library = library_at(cw_spare_trampolines); library && !function;
         library = library->l_next)
        function = kept_open(find_in(library->l_name, name, NULL));
    dlerror();
    return function;
}

struct runtimes {
    size_t count;
    char *paths[RUNTIMES_MAX];
};

static int note_runtime(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct runtimes *runtimes = data;
    if (is_named(library->dlpi_name, "libcudart") && runtimes->count < RUNTIMES_MAX &&
        (runtimes->paths[runtimes->count] = strdup(library->dlpi_name)))
        runtimes->count++;
    return 0;
}

/* Python packages often bring a copy of the runtime each, under a changed file name. */
static size_t count_copies(const char *name, const char *version, void **first)
{
    struct runtimes runtimes = {0};
    size_t copies = 0;
    dl_iterate_phdr(note_runtime, &runtimes);
    for (size_t i = 0; i < runtimes.count; i++) {
        void *function = find_in(runtimes.paths[i], name, version);
        if (function && !copies++)
            *first = function;
        free(runtimes.paths[i]);
    }
    return copies;
}

static bool loaded_before(const void *a, const void *b)
{
    const struct link_map *library = library_at(a), *later = library_at(b);
    while (library && library != later)
        library = library->l_next;
    return library != NULL;
}

void *cw_find_runtime(const char *name, const char *version, void *caller, bool *for_all)
{
    /* Another interposer has no version, and dlvsym would pass it by. */
    void *global = cw_libc_dlsym(RTLD_NEXT, name), *any = NULL;
    if (!global || cw_is_in_library(global, "libcudart"))
        global = dlvsym(RTLD_NEXT, name, version);
    *for_all = count_copies(name, version, &any) <= 1 && global;
    void *own = *for_all ? NULL : cw_find_in_scope_of(caller, name, version);
    if (own &&
        (!global || (cw_is_in_library(global, "libcudart") && loaded_before(caller, global))))
        return kept_open(own);
    /* After a tail call the caller is not known, and any copy is the best that can be done. */
    return kept_open(global ? global : any);
}
