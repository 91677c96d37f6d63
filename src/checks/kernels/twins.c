#include "checks/kernels/twins.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "annotations/texts.h"
#include "checks/kernels/builds.h"
#include "checks/kernels/modules.h"
#include "process/checker.h"
#include "process/process.h"
#include "process/shared_map.h"
#include "stacks/stacks.h"

enum {
    FRAMES_MAX = 32
};

_Atomic(struct cw_twin *) cw_twins;

/* By a digest of a handle and its context; a kernel may be known by two handles. A twin that has
 * been retired stays until another takes its handle. */
static struct cw_shared_map by_handle;

static uint64_t digest(CUfunction handle, uint64_t context)
{
    return XXH3_64bits((uint64_t[]){(uint64_t)handle, context}, 2 * sizeof context) | 1;
}

static struct cw_twin *find(CUfunction handle, uint64_t context)
{
    struct cw_twin *twin = (struct cw_twin *)cw_map_get(&by_handle, digest(handle, context));
    return twin && !twin->retired ? twin : NULL;
}

/* Another thread may have been first, and then its twin is the one. */
static struct cw_twin *remember(CUfunction handle, uint64_t context, struct cw_twin *twin)
{
    cw_lock();
    struct cw_twin *known = find(handle, context);
    if (!known)
        cw_map_put(&by_handle, digest(handle, context), (uint64_t)twin);
    cw_unlock();
    return known ? known : twin;
}

static bool describe_origins(struct cw_twin *twin, const struct cw_ptx_twin *facts)
{
    size_t count = (size_t)cw_loaded_place(facts) + 1;
    twin->variables = calloc(facts->variable_count + 1, sizeof *twin->variables);
    twin->actions = calloc(count, sizeof *twin->actions);
    twin->biases = calloc(count, sizeof *twin->biases);
    if (!twin->variables || !twin->actions || !twin->biases)
        return false;
    twin->signals = facts->has_fences || facts->partial;
    for (const struct cw_ptx_site *site = facts->sites; site < facts->sites + facts->site_count;
         site++) {
        int origin = cw_site_origin(facts, site);
        if (origin >= 0)
            twin->actions[origin] |= 1U << cw_site_action(site);
        if (site->alternative)
            twin->actions[site->alternative] |= 1U << cw_site_action(site);
        twin->signals |= site->origin < CW_FROM_SHARED && site->synchronizes;
    }
    for (uint32_t i = 0; i < facts->variable_count; i++) {
        CUdeviceptr address;
        size_t bytes;
        if (cw_driver.cuModuleGetGlobal_v2(&address, &bytes, twin->home,
                                           facts->variables[i].symbol)) {
            cw_unchecked_set(&twin->unchecked, CW_UNCHECKED_VARIABLE, facts->variables[i].symbol);
            return false;
        }
        twin->variables[i] = (struct cw_bounds){address, bytes};
    }
    return true;
}

/* False if it has none that are large enough for this to matter. */
static bool are_aligned(const struct cw_bounds *variables, const struct cw_ptx_twin *facts)
{
    bool any = false;
    for (uint32_t i = 0; i < facts->variable_count; i++) {
        bool is_large = facts->variables[i].bytes >= CW_VECTOR_BYTES;
        if (is_large && variables[i].begin % CW_VECTOR_BYTES)
            return false;
        any |= is_large;
    }
    return any;
}

static void make(struct cw_twin *twin, struct cw_code *code, const struct cw_grid *shape)
{
    twin->communicates = cw_library_communicates(code->library);
    if (cw_library_is_vendors(code->library)) {
        twin->unchecked.why = CW_UNCHECKED_VENDOR;
        return;
    }
    if (!cw_is_chosen(twin->kernel->symbol)) {
        twin->unchecked.why = CW_UNCHECKED_LEFT_OUT;
        return;
    }
    twin->first_is_capped = cw_prefers_cap(twin, shape);
    const struct cw_ptx_twin *facts = cw_build_text(twin, code, twin->first_is_capped);
    if (!facts || !describe_origins(twin, facts))
        return;
    /* Only the first text tells which variables to ask the driver about. */
    if ((twin->has_aligned_variables = are_aligned(twin->variables, facts))) {
        cw_code_free_twin(facts);
        facts = cw_build_text(twin, code, twin->first_is_capped);
    }
    twin->facts = facts;
}

static struct cw_twin *create(CUfunction handle, CUfunction function, const struct cw_grid *shape)
{
    struct cw_twin *twin = calloc(1, sizeof *twin);
    if (!twin)
        return NULL;
    twin->kernel = cw_kernel_of(handle);
    twin->original = function;
    twin->context = cw_context_current();
    twin->unchecked.why = CW_UNCHECKED_NO_PTX;
    struct cw_code *code =
        cw_driver.cuFuncGetModule(&twin->home, function) ? NULL : cw_code_of(twin->home);
    twin->home_context = cw_context_of_module(twin->home);
    if (code && twin->context) {
        struct cw_saved_context saved = cw_context_enter(twin->context);
        make(twin, code, shape);
        cw_context_leave(saved);
    }
    cw_code_release(code);
    twin->signals |= !twin->facts;
    cw_lock();
    twin->next = cw_twins;
    cw_twins = twin;
    cw_unlock();
    return twin;
}

static struct cw_twin *find_or_create(CUfunction handle, const struct cw_grid *shape)
{
    uint64_t context = cw_current_context();
    struct cw_twin *twin = find(handle, context);
    if (twin || !handle || !context)
        return twin;
    /* The twin outlasts a green context, so it is made of what the primary one has. */
    struct cw_saved_context saved = cw_context_enter(cw_context_current());
    CUfunction function = cw_function_behind(handle);
    cw_context_leave(saved);
    if (!function)
        return NULL;
    if (!(twin = find(function, context)) && (twin = create(handle, function, shape)))
        twin = remember(function, context, twin);
    return twin ? remember(handle, context, twin) : NULL;
}

struct cw_twin *cw_twin_of(CUfunction handle, const struct cw_grid *shape)
{
    struct cw_twin *twin = find_or_create(handle, shape);
    if (twin && twin->facts && twin->attempts[0] != CW_TRIED)
        cw_build_first(twin);
    return twin;
}

static uint32_t stack_of(const struct cw_ptx_frame *list, uint32_t listed, uint32_t launch)
{
    struct cw_script_frame frames[FRAMES_MAX];
    size_t count = 0;
    for (const struct cw_ptx_frame *frame = list; frame < list + listed && count < FRAMES_MAX;
         frame++) {
        if (frame->line && frame->file)
            frames[count++] =
                (struct cw_script_frame){cw_keep_text(frame->function ? frame->function : ""),
                                         cw_keep_text(frame->file), frame->line};
    }
    return cw_stack_in_kernel(frames, count, launch);
}

uint32_t cw_site_stack(const struct cw_ptx_site *site, uint32_t launch)
{
    return stack_of(site->frames, site->frame_count, launch);
}

uint32_t cw_site_address_stack(const struct cw_ptx_site *site)
{
    for (uint32_t i = 0; site->address_frame_count && i < site->frame_count; i++) {
        if (site->frames[i].line == site->address_frames->line)
            return 0;
    }
    return site->address_frame_count ? stack_of(site->address_frames, site->address_frame_count, 0)
                                     : 0;
}

void cw_twins_retire_module(CUmodule module)
{
    for (struct cw_twin *twin = cw_twins; twin; twin = twin->next) {
        if (twin->home != module)
            continue;
        twin->retired = true;
        cw_builds_drop(twin, true);
    }
}

void cw_twins_retire_context(const struct cw_context *context)
{
    for (struct cw_twin *twin = cw_twins; twin; twin = twin->next) {
        if (twin->context != context && twin->home_context != context->handle)
            continue;
        twin->retired = true;
        cw_builds_drop(twin, false);
    }
}

/* A program whose kernels wait for each other loads them beforehand, by one of these calls, and so
 * their twins must be loaded then too. */
static CUresult preload(CUresult status, CUfunction function)
{
    if (!status && cw_process.watching && !cw_thread.outer)
        cw_twin_of(function, NULL);
    return status;
}

static CUresult get_attribute(int *out, CUfunction_attribute attribute, CUfunction function)
{
    return preload(CW_REAL(get_attribute)(out, attribute, function), function);
}

static CUresult get_kernel_attribute(int *out, CUfunction_attribute attribute, CUkernel kernel,
                                     CUdevice device)
{
    CUresult status = CW_REAL(get_kernel_attribute)(out, attribute, kernel, device);
    return cw_process.watching && device == cw_current_device()
               ? preload(status, (CUfunction)kernel)
               : status;
}

static CUresult load_function(CUfunction function)
{
    return preload(CW_REAL(load_function)(function), function);
}

static CUresult get_function(CUfunction *out, CUmodule module, const char *name)
{
    CUresult status = CW_REAL(get_function)(out, module, name);
    return preload(status, status ? NULL : *out);
}

void cw_twins_start(void)
{
    CW_REPLACE(cuModuleGetFunction, get_function);
    CW_REPLACE(cuFuncGetAttribute, get_attribute);
    CW_REPLACE(cuKernelGetAttribute, get_kernel_attribute);
    CW_REPLACE(cuFuncLoad, load_function);
    cw_builds_start();
}
