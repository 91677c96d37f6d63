#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

#include "report/patterns.h"
#include "report/symbols.h"

static const char library_name[] = "libcuwarden-symbols.so";

static const struct cw_debuginfo *load(void)
{
    Dl_info self;
    char path[PATH_MAX];
    const char *own = dladdr(library_name, &self) ? self.dli_fname : "";
    snprintf(path, sizeof path, "%.*s%s", (int)(cw_file_name(own) - own), own, library_name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct cw_debuginfo *(*entry)(void) =
        library ? dlsym(library, "cuwarden_debuginfo") : NULL;
    if (entry)
        return entry();
    dlerror(); /* or the program's next dlerror would tell of this */
    return NULL;
}

const struct cw_debuginfo *cw_debuginfo_load(void)
{
    static const struct cw_debuginfo *_Atomic loaded;
    static atomic_bool tried;
    if (!tried) {
        int saved_errno = errno;
        const struct cw_debuginfo *table = load();
        if (table)
            loaded = table;
        tried = true;
        errno = saved_errno;
    }
    return loaded;
}
