/* The hook of each call in calls.def. */
#include "hooks/hook.h"
#include "hooks/static_runtime.h"
#include "process/lifecycle.h"
#include "process/thread.h"

/* As many words as the longest of these calls takes in registers and on the stack. Passing on more
 * than a call has is harmless, so one wrapper serves them all, in runtime 12 and 13 alike. */
#define WORDS(f) \
    f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14)
#define DECLARE(n) uint64_t word##n
#define PASS(n) word##n

static int lend_name(WORDS(DECLARE))
{
    struct cw_binding binding = cw_shim_thread()->binding;
    enum cw_call outer = cw_thread.named;
    cw_thread.named = outer ? outer : binding.call;
    int status = ((__typeof__(lend_name) *)binding.real)(WORDS(PASS));
    cw_thread.named = outer;
    return status;
}

static int give_way(WORDS(DECLARE))
{
    struct cw_binding binding = cw_shim_thread()->binding;
    cw_static_runtime_give_way();
    if (binding.call == CW_CALL_cuptiActivityEnable)
        cw_process_set_profiled(true);
    else if (binding.call == CW_CALL_cuptiActivityDisable || binding.call == CW_CALL_cuptiFinalize)
        cw_process_set_profiled(false);
    return ((__typeof__(give_way) *)binding.real)(WORDS(PASS));
}

static const struct cw_hook named = {.function = (cw_function *)lend_name};
static const struct cw_hook profiler = {.function = (cw_function *)give_way};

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
const struct cw_hook *const cw_hooks[CW_CALL_COUNT] = {NULL, CW_CALLS};
#undef CW_ENTRY
