/* libdw inside a watched program. It takes over 128 KiB of stack to read a line table, which is
 * more than a small thread or a fiber has, so it runs on a spare one. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

#include "report/patterns.h"
#include "report/spare_stack.h"
#include "report/symbols.h"

static const char library_name[] = "libcuwarden-symbols.so";
static const struct cw_debuginfo *_Atomic library;

struct opening {
    const char *path, *build_id;
    bool changed;
    struct cw_binary *binary;
};

static void run_open(void *data)
{
    struct opening *opening = data;
    opening->binary = library->open(opening->path, opening->build_id, &opening->changed);
}

static struct cw_binary *open_binary(const char *path, const char *build_id, bool *changed)
{
    struct opening opening = {path, build_id, false, NULL};
    cw_on_spare_stack(run_open, &opening);
    *changed = opening.changed;
    return opening.binary;
}

struct locating {
    struct cw_binary *binary;
    uint64_t address;
    cw_location_visitor *visit;
    void *data;
};

static void run_locate(void *data)
{
    const struct locating *locating = data;
    library->locate(locating->binary, locating->address, locating->visit, locating->data);
}

static void locate(struct cw_binary *binary, uint64_t address, cw_location_visitor *visit,
                   void *data)
{
    if (!cw_on_spare_stack(run_locate, &(struct locating){binary, address, visit, data}))
        visit(data, NULL, NULL, 0);
}

static void close_binary(struct cw_binary *binary)
{
    library->close(binary);
}

struct demangling {
    const char *symbol;
    char *name;
};

static void run_demangle(void *data)
{
    struct demangling *demangling = data;
    demangling->name = library->demangle(demangling->symbol);
}

char *cw_demangle(const char *symbol)
{
    struct demangling demangling = {symbol, NULL};
    if (cw_debuginfo_load())
        cw_on_spare_stack(run_demangle, &demangling);
    return demangling.name;
}

/* libdwarf exports libdw's names with other arguments, and libdw's own calls would go to those. */
static bool has_namesake(void *handle)
{
    void *first = dlsym(RTLD_DEFAULT, "dwarf_attr");
    return first && first != dlsym(handle, "dwarf_attr");
}

void *cw_open_beside(const char *name)
{
    Dl_info self;
    char path[PATH_MAX];
    const char *own = dladdr(library_name, &self) ? self.dli_fname : "";
    snprintf(path, sizeof path, "%.*s%s", (int)(cw_file_name(own) - own), own, name);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return handle && !has_namesake(handle) ? handle : NULL;
}

static void load(void *unused)
{
    (void)unused;
    void *handle = cw_open_beside(library_name);
    const struct cw_debuginfo *(*entry)(void) = handle ? dlsym(handle, "cuwarden_debuginfo") : NULL;
    if (entry)
        library = entry();
    dlerror(); /* or the program's next dlerror would tell of this */
}

const struct cw_debuginfo *cw_debuginfo_load(void)
{
    static const struct cw_debuginfo table = {open_binary, locate, close_binary, cw_demangle};
    static atomic_bool tried;
    if (!tried) {
        int saved_errno = errno;
        cw_on_spare_stack(load, NULL);
        tried = true;
        errno = saved_errno;
    }
    return library ? &table : NULL;
}
