/* The table of hooks, and the core's one export. */
#include "annotations/nvtx.h"
#include "annotations/retainers.h"
#include "annotations/scopes.h"
#include "checks/zones/strict.h"
#include "hooks/hook.h"
#include "hooks/static_runtime.h"
#include "process/process.h"
#include "recording/descriptors.h"
#include "stacks/stacks.h"

/* As many words as the longest of these calls takes in registers and on the stack. Passing on more
 * than a call has is harmless, so one wrapper serves them all, in runtime 12 and 13 alike. */
#define WORDS(f) \
    f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14)
#define DECLARE(n) uint64_t word##n
#define PASS(n) word##n

static int lend_name(WORDS(DECLARE))
{
    struct cw_binding binding = *cw_process.shim->binding();
    enum cw_call outer = cw_thread.named;
    cw_thread.named = outer ? outer : binding.call;
    int status = ((__typeof__(lend_name) *)binding.real)(WORDS(PASS));
    cw_thread.named = outer;
    return status;
}

static int give_way(WORDS(DECLARE))
{
    struct cw_binding binding = *cw_process.shim->binding();
    cw_static_runtime_give_way();
    if (binding.call == CW_CALL_cuptiActivityEnable)
        cw_process.profiled = true;
    else if (binding.call == CW_CALL_cuptiActivityDisable || binding.call == CW_CALL_cuptiFinalize)
        cw_process.profiled = false;
    return ((__typeof__(give_way) *)binding.real)(WORDS(PASS));
}

static const struct cw_hook named = {(cw_function *)lend_name, NULL};
static const struct cw_hook profiler = {(cw_function *)give_way, NULL};

#define DECLARE_RUNTIME(id) extern const struct cw_hook cw_hook##id;
#define DECLARE_DRIVER(id) extern const struct cw_hook cw_hook##id;
#define DECLARE_NAMED(id)
#define DECLARE_PROFILER(id)
#define DECLARE_ANNOTATION(id)
#define CW_ENTRY(layer, id, ...) DECLARE_##layer(id)
CW_CALLS
#undef CW_ENTRY

#define HOOK_RUNTIME(id) &cw_hook##id
#define HOOK_DRIVER(id) &cw_hook##id
#define HOOK_NAMED(id) &named
#define HOOK_PROFILER(id) &profiler
#define HOOK_ANNOTATION(id) NULL
#define CW_ENTRY(layer, id, ...) HOOK_##layer(id),
static const struct cw_hook *const hooks[CW_CALL_COUNT] = {NULL, CW_CALLS};
#undef CW_ENTRY

const struct cw_hook *cw_hook_of(enum cw_call call)
{
    return hooks[call];
}

static cw_function *hook_function(enum cw_call call)
{
    return hooks[call]->function;
}

static void library_closed(void)
{
    if (cw_process.watching)
        cw_stacks_forget_unloaded();
}

const struct cw_core *cuwarden_attach(const struct cw_shim *shim)
{
    static const struct cw_core core = {.hook = hook_function,
                                        .owns_descriptor = cw_owns_descriptor,
                                        .list_descriptors = cw_list_descriptors,
                                        .library_closed = library_closed,
                                        .exited = cw_process_exited,
                                        .exited_abruptly = cw_process_exited_abruptly,
                                        .scope_begin = cw_scope_begin,
                                        .scope_expect = cw_scope_expect,
                                        .scope_end = cw_scope_end,
                                        .nvtx_attach = cw_nvtx_attach,
                                        .nvtx_attach_extension = cw_nvtx_attach_extension,
                                        .cache_used = cw_retainers_see};
    cw_lock();
    if (!cw_process.shim) {
        cw_strict_attach();
        cw_process.shim = shim;
    }
    cw_unlock();
    return &core;
}
