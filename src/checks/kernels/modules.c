#include "checks/kernels/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "checks/kernels/twins.h"
#include "process/checker.h"
#include "process/process.h"
#include "report/origins.h"

enum {
    WRAPPER_MAGIC = 0x466243b1 /* nvcc's, around a fatbin that lasts as long as its module */
};

/* A module, a library, a link in progress, or the hash of what a link gave. */
struct entry {
    uint64_t key;
    struct cw_code *code;
    uint64_t library; /* whose module this is, or 0 */
    uint64_t context; /* of a module */
    UT_hash_handle hh;
};

/* All under CW_LOCK_PTX. */
static struct entry *entries;
static bool any_link;

static struct entry *find(uint64_t key)
{
    struct entry *entry;
    HASH_FIND(hh, entries, &key, sizeof key, entry);
    return entry;
}

static void drop(struct entry *entry)
{
    if (!entry)
        return;
    HASH_DEL(entries, entry); /* NOLINT(clang-analyzer-unix.Malloc) */
    cw_code_drop(entry->code);
    free(entry);
}

/* With no `code`, the entry gets an empty one. */
static struct entry *put(uint64_t key, struct cw_code *code)
{
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry || (!code && !(code = calloc(1, sizeof *code)))) {
        free(entry);
        return NULL;
    }
    code->references++;
    drop(find(key));
    entry->key = key;
    entry->code = code;
    HASH_ADD(hh, entries, key, sizeof key, entry);
    return entry;
}

static const char *library_at(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) ? cw_default_owner(&(struct cw_frame){.module = place.dli_fname})
                                   : NULL;
}

static void note_load(uint64_t key, const void *image, const char *path, bool preserved)
{
    int saved_errno = errno;
    if (!cw_code_can_be_read())
        return;
    bool wrapped = image && !memcmp(image, &(uint32_t){WRAPPER_MAGIC}, sizeof(uint32_t));
    const char *library = library_at(wrapped ? image : cw_thread.replaced->caller);
    size_t size = image && !cw_library_is_vendors(library) ? cw_image_size(image) : 0;
    uint64_t context = cw_process.watching ? cw_current_context() : 0;
    cw_acquire(CW_LOCK_PTX);
    const struct entry *link = any_link && size && !wrapped ? find(cw_hash(image, size)) : NULL;
    struct entry *entry = put(key, link ? link->code : NULL);
    if (entry)
        entry->context = context;
    if (entry && !link) {
        entry->code->library = library;
        if (path && !cw_library_is_vendors(library))
            cw_code_add_file(entry->code, path);
        else if (size && (wrapped || preserved))
            cw_code_add_lasting(entry->code, image, size);
        else if (size)
            cw_code_add_copy(entry->code, image, size);
    }
    cw_release(CW_LOCK_PTX);
    errno = saved_errno;
}

#define LOADS(image, path, preserved, ...)                 \
    CUresult status = __VA_ARGS__;                         \
    if (!status)                                           \
        note_load((uint64_t)*out, image, path, preserved); \
    return status

static CUresult load_file(CUmodule *out, const char *path)
{
    LOADS(NULL, path, false, CW_REAL(load_file)(out, path));
}

static CUresult load(CUmodule *out, const void *image)
{
    LOADS(image, NULL, false, CW_REAL(load)(out, image));
}

static CUresult load_with_options(CUmodule *out, const void *image, unsigned count,
                                  CUjit_option *options, void **values)
{
    LOADS(image, NULL, false, CW_REAL(load_with_options)(out, image, count, options, values));
}

static CUresult load_library(CUlibrary *out, const void *source, CUjit_option *options,
                             void **values, unsigned count, CUlibraryOption *own_options,
                             void **own_values, unsigned own_count)
{
    bool from_file = cw_thread.replaced->call == CW_CALL_cuLibraryLoadFromFile, preserved = false;
    for (unsigned i = 0; own_options && own_values && i < own_count; i++)
        preserved |= own_options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && own_values[i];
    LOADS(from_file ? NULL : source, from_file ? source : NULL, preserved,
          CW_REAL(load_library)(out, source, options, values, count, own_options, own_values,
                                own_count));
}

static void relate(CUmodule module, CUlibrary library)
{
    uint64_t context = cw_process.watching ? cw_current_context() : 0;
    cw_acquire(CW_LOCK_PTX);
    const struct entry *whole = find((uint64_t)library);
    struct entry *entry = whole ? find((uint64_t)module) : NULL;
    if (whole && (!entry || entry->code != whole->code))
        entry = put((uint64_t)module, whole->code);
    if (entry) {
        entry->library = (uint64_t)library;
        entry->context = context;
    }
    cw_release(CW_LOCK_PTX);
}

static CUresult get_module(CUmodule *out, CUlibrary library)
{
    CUresult status = CW_REAL(get_module)(out, library);
    if (!status)
        relate(*out, library);
    return status;
}

/* It also learns which library the function's module belongs to. */
static CUresult function_of(CUfunction *out, CUkernel kernel)
{
    CUmodule module;
    CUlibrary library;
    CUresult status = cw_driver.cuKernelGetFunction(out, kernel);
    if (!status && cw_driver.cuKernelGetLibrary &&
        !cw_driver.cuKernelGetLibrary(&library, kernel) &&
        !cw_driver.cuFuncGetModule(&module, *out))
        relate(module, library);
    return status;
}

CUfunction cw_function_behind(CUfunction handle)
{
    const char *symbol;
    CUfunction function = handle;
    return cw_driver.cuFuncGetName && (!cw_driver.cuFuncGetName(&symbol, handle) ||
                                       !function_of(&function, (CUkernel)handle))
               ? function
               : NULL;
}

static CUresult get_function(CUfunction *out, CUkernel kernel)
{
    return cw_process.watching ? function_of(out, kernel) : CW_REAL(get_function)(out, kernel);
}

/* Returns one of the handle's modules, and takes it off the table; NULL when none is left. */
static CUmodule forget_one(uint64_t handle)
{
    cw_acquire(CW_LOCK_PTX);
    struct entry *entry = find(handle);
    for (struct entry *part = entries; !entry && part; part = part->hh.next)
        entry = part->library == handle ? part : NULL;
    CUmodule module = entry ? (CUmodule)entry->key : NULL;
    drop(entry);
    cw_release(CW_LOCK_PTX);
    return module;
}

static CUresult unload(void *handle)
{
    for (CUmodule module; cw_process.watching && (module = forget_one((uint64_t)handle));)
        cw_twins_retire_module(module);
    return CW_REAL(unload)(handle);
}

static struct cw_code *link_code(CUlinkState link)
{
    struct entry *entry = find((uint64_t)link);
    entry = entry ? entry : put((uint64_t)link, NULL);
    return entry ? entry->code : NULL;
}

static CUresult link_data(CUlinkState link, CUjitInputType type, void *image, size_t bytes,
                          const char *name, unsigned count, CUjit_option *options, void **values)
{
    CUresult status = CW_REAL(link_data)(link, type, image, bytes, name, count, options, values);
    if (status || type > CU_JIT_INPUT_FATBINARY)
        return status;
    cw_acquire(CW_LOCK_PTX);
    cw_code_add_copy(link_code(link), image, bytes);
    cw_release(CW_LOCK_PTX);
    return status;
}

static CUresult link_file(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                          CUjit_option *options, void **values)
{
    CUresult status = CW_REAL(link_file)(link, type, path, count, options, values);
    if (status || type > CU_JIT_INPUT_FATBINARY)
        return status;
    cw_acquire(CW_LOCK_PTX);
    cw_code_add_file(link_code(link), path);
    cw_release(CW_LOCK_PTX);
    return status;
}

/* The program may copy the cubin before it loads it, so that is known again by its bytes. */
static CUresult end_link(CUlinkState link, void **image, size_t *bytes)
{
    CUresult status = CW_REAL(end_link)(link, image, bytes);
    bool is_made = !status && image && cw_code_can_be_read();
    cw_acquire(CW_LOCK_PTX);
    const struct entry *entry = is_made ? find((uint64_t)link) : NULL;
    if (entry)
        any_link |= put(cw_hash(*image, cw_image_size(*image)), entry->code) != NULL;
    cw_release(CW_LOCK_PTX);
    return status;
}

static CUresult destroy_link(CUlinkState link)
{
    forget_one((uint64_t)link);
    return CW_REAL(destroy_link)(link);
}

void cw_modules_start(void)
{
    CW_REPLACE(cuModuleLoad, load_file);
    CW_REPLACE(cuModuleLoadData, load);
    CW_REPLACE(cuModuleLoadFatBinary, load);
    CW_REPLACE(cuModuleLoadDataEx, load_with_options);
    CW_REPLACE(cuLibraryLoadData, load_library);
    CW_REPLACE(cuLibraryLoadFromFile, load_library);
    CW_REPLACE(cuLibraryGetModule, get_module);
    CW_REPLACE(cuKernelGetFunction, get_function);
    CW_REPLACE(cuModuleUnload, unload);
    CW_REPLACE(cuLibraryUnload, unload);
    CW_REPLACE(cuLinkAddData_v2, link_data);
    CW_REPLACE(cuLinkAddFile_v2, link_file);
    CW_REPLACE(cuLinkComplete, end_link);
    CW_REPLACE(cuLinkDestroy, destroy_link);
}

struct cw_code *cw_code_of(CUmodule module)
{
    cw_acquire(CW_LOCK_PTX);
    const struct entry *entry = find((uint64_t)module);
    struct cw_code *code = entry ? entry->code : NULL;
    if (code)
        code->references++;
    cw_release(CW_LOCK_PTX);
    return code;
}

uint64_t cw_context_of_module(CUmodule module)
{
    cw_acquire(CW_LOCK_PTX);
    const struct entry *entry = find((uint64_t)module);
    uint64_t context = entry ? entry->context : 0;
    cw_release(CW_LOCK_PTX);
    return context;
}
