/* The real call, as the checkers have asked for it to be made. */
#include <cuda.h>

#include "process/checker.h"
#include "process/process.h"

static _Atomic(cw_function *) replacements[CW_CALL_COUNT];

void cw_replace(enum cw_call call, cw_function *replacement)
{
    replacements[call] = replacement;
}

bool cw_is_replaced(enum cw_call call)
{
    return replacements[call];
}

static bool release_memory(void)
{
    bool released = false;
    for (const struct cw_subscription *on = cw_subscriptions; on->checker; on++)
        released |= on->checker->release_memory && on->checker->release_memory();
    return released;
}

static int forward_once(const struct cw_entry *entry)
{
    cw_function *replacement =
        atomic_load_explicit(&replacements[entry->binding.call], memory_order_relaxed);
    /* Replacements take locks. CUDA refuses everything in a forked child anyway. */
    if (!replacement || cw_thread.locks || cw_process.forked)
        return entry->forward(entry->binding.real, entry->arguments);
    const struct cw_binding *outer = cw_thread.replaced;
    cw_thread.replaced = &entry->binding;
    int status = entry->forward(replacement, entry->arguments);
    cw_thread.replaced = outer;
    return status;
}

static bool is_for_driver(const struct cw_entry *entry)
{
    return cw_call_layer(entry->binding.call) == CW_LAYER_DRIVER;
}

int cw_forward(const struct cw_entry *entry)
{
    const struct cw_step *outer = cw_thread.outer;
    /* In the driver's place, so that a runtime above it keeps the status as its last error. */
    if (outer && outer->must_fail && !entry->inner && is_for_driver(entry))
        return CUDA_ERROR_INVALID_VALUE;
    int status = forward_once(entry);
    if (status == CUDA_ERROR_OUT_OF_MEMORY && outer && outer->op.kind == CW_OP_ALLOC &&
        is_for_driver(entry) && !cw_thread.locks && !cw_process.forked && release_memory())
        status = forward_once(entry);
    return status;
}
