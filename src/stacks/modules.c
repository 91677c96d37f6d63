#include "stacks/modules.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/safe_io.h"

enum {
    BUILD_ID_MAX = 64
};

struct module {
    struct cw_module public;
    uint64_t first, end;
    const void *headers; /* tells it from a later library at the same address */
    char *loaded_as;
    uint64_t file_stamp;
    char build_id[2 * BUILD_ID_MAX + 1];
    bool came_later, has_destructors;
    atomic_bool has_static_runtime;
    atomic_bool unloaded;
    struct module *next;
};

/* Only ever pushed to, so that it can be read without a lock. */
static _Atomic(struct module *) modules;

static void read_build_id(const struct dl_phdr_info *library, const ElfW(Phdr) * notes, char *text)
{
    const char *at = (const char *)(library->dlpi_addr + notes->p_vaddr),
               *end = at + notes->p_memsz;
    size_t mask = notes->p_align == 8 ? 7 : 3;
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
        const char *value = at + ((sizeof *note + note->n_namesz + mask) & ~mask);
        at = value + ((note->n_descsz + mask) & ~mask);
        if (note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof "GNU" || at > end ||
            note->n_descsz > BUILD_ID_MAX)
            continue;
        for (size_t i = 0; i < note->n_descsz; i++)
            snprintf(text + 2 * i, 3, "%02x", (unsigned char)value[i]);
    }
}

/* libc's start-up code and the static runtime bring one entry each. */
static bool has_destructors(const struct dl_phdr_info *library, const ElfW(Phdr) * dynamic)
{
    const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(library->dlpi_addr + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != DT_FINI_ARRAYSZ)
        entry++;
    return entry->d_tag != DT_NULL && entry->d_un.d_val > 2 * sizeof(void *);
}

static void measure(const struct dl_phdr_info *library, uint64_t *first, uint64_t *end)
{
    *first = UINT64_MAX;
    *end = 0;
    for (const ElfW(Phdr) *segment = library->dlpi_phdr;
         segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
        uint64_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < *first)
            *first = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > *end)
            *end = start + segment->p_memsz;
    }
}

static struct module *known_at(uint64_t address)
{
    struct module *module = modules;
    while (module && (module->unloaded || address < module->first || address >= module->end))
        module = module->next;
    return module;
}

/* Valgrind and emulators put the program behind the usual name alone. */
static const char *running_program(void)
{
    return access("/proc/self/exe", F_OK) == 0 ? "/proc/self/exe" : CW_PROC "exe";
}

/* Empty for the program, unless that was started through the loader, as in `ld.so ./app`. */
static const char *name_of(const struct dl_phdr_info *library)
{
    return *library->dlpi_name || getauxval(AT_BASE) ? library->dlpi_name : program_invocation_name;
}

/* The kernel marks the name of a file that was replaced. Without a build id the mark stays, since
 * nothing else would tell an analyzer that the file by that name is another. */
static char *program_path(bool has_build_id)
{
    static const char mark[] = " (deleted)";
    char path[PATH_MAX] = "";
    ssize_t stem = readlink(running_program(), path, sizeof path - 1) - (ssize_t)strlen(mark);
    if (has_build_id && stem > 0 && !strcmp(path + stem, mark) && access(path, F_OK) != 0)
        path[stem] = '\0';
    return strdup(path);
}

/* A library that comes back as it was is the same module, so that reloading it takes no memory. */
static struct module *twin_of(const struct module *fresh)
{
    struct module *module = modules;
    while (module &&
           (module->first != fresh->first || module->end != fresh->end ||
            module->headers != fresh->headers || module->file_stamp != fresh->file_stamp ||
            strcmp(module->build_id, fresh->build_id) != 0 ||
            strcmp(module->loaded_as, fresh->loaded_as) != 0))
        module = module->next;
    return module;
}

/* Tells a file that has no build id from one that has replaced it. */
static uint64_t stamp_of(const char *name)
{
    struct stat file;
    return stat(name, &file)
               ? 0
               : file.st_ino ^ (uint64_t)file.st_mtim.tv_sec << 32 ^ (uint64_t)file.st_mtim.tv_nsec;
}

static void add(const struct dl_phdr_info *library, uint64_t first, uint64_t end, bool came_later)
{
    struct module *module = calloc(1, sizeof *module);
    const char *name = name_of(library);
    if (!module || !(module->loaded_as = strdup(library->dlpi_name))) {
        free(module);
        return;
    }
    for (int i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_NOTE)
            read_build_id(library, &library->dlpi_phdr[i], module->build_id);
        if (library->dlpi_phdr[i].p_type == PT_DYNAMIC)
            module->has_destructors = has_destructors(library, &library->dlpi_phdr[i]);
    }
    module->first = first;
    module->end = end;
    module->headers = library->dlpi_phdr;
    module->file_stamp = *module->build_id ? 0 : stamp_of(name);
    struct module *twin = twin_of(module);
    if (twin) {
        twin->unloaded = false;
        free(module->loaded_as);
        free(module);
        return;
    }
    const char *path = *name ? realpath(name, NULL) : program_path(*module->build_id);
    module->next = modules;
    module->public = (struct cw_module){.id = module->next ? module->next->public.id + 1 : 1,
                                        .bias = library->dlpi_addr,
                                        .path = path ? path : module->loaded_as,
                                        .build_id = module->build_id,
                                        .loaded = *name ? NULL : running_program()};

    /* CUDA's own libraries never free the program's blocks. */
    module->came_later = came_later && strncmp(basename(name), "libcuda", strlen("libcuda")) != 0 &&
                         strncmp(basename(name), "libcupti", strlen("libcupti")) != 0;
    modules = module;
}

struct module_search {
    uint64_t address;
    bool past_cuwarden;
};

/* The loader's lock is held meanwhile, so two threads never add at once. */
static int add_if_around(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct module_search *search = data;
    uint64_t first, end, own = (uint64_t)&modules;
    measure(library, &first, &end);
    if (search->address < first || search->address >= end) {
        search->past_cuwarden |= own >= first && own < end;
        return 0;
    }
    if (!known_at(search->address))
        add(library, first, end, search->past_cuwarden);
    return 1;
}

const struct cw_module *cw_module_at(uint64_t address)
{
    const struct module *known = known_at(address);
    if (known)
        return &known->public;
    dl_iterate_phdr(add_if_around, &(struct module_search){address, false});
    return (const struct cw_module *)known_at(address);
}

static int is_same(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    const struct module *module = data;
    return library->dlpi_phdr == module->headers && !strcmp(library->dlpi_name, module->loaded_as);
}

bool cw_modules_retire_unloaded(void)
{
    bool any = false;
    for (struct module *module = modules; module; module = module->next) {
        if (!module->unloaded && !dl_iterate_phdr(is_same, module)) {
            module->unloaded = true;
            any = true;
        }
    }
    return any;
}

bool cw_module_came_later(const struct cw_module *module)
{
    return ((const struct module *)module)->came_later;
}

void cw_module_has_static_runtime(uint64_t address)
{
    if (cw_module_at(address))
        known_at(address)->has_static_runtime = true;
}

bool cw_module_frees_unseen(const struct cw_module *module)
{
    const struct module *own = (const struct module *)module;
    return own->has_static_runtime && own->has_destructors;
}
