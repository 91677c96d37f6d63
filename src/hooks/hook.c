#include "hooks/hook.h"

#include "process/lifecycle.h"
#include "process/thread.h"

uint64_t cw_stream_of(const struct cw_entry *entry, const void *stream)
{
    if (stream)
        return (uint64_t)stream;
    return entry->binding.per_thread ? CW_STREAM_PER_THREAD : CW_STREAM_LEGACY;
}

void cw_name_step(struct cw_step *step, enum cw_call call, bool per_thread)
{
    struct cw_op *op = &step->op;
    op->call = cw_thread.named ? cw_thread.named : call;
    if (!op->stream && (op->async || op->kind == CW_OP_COPY || op->kind == CW_OP_FILL))
        op->stream = per_thread ? CW_STREAM_PER_THREAD : CW_STREAM_LEGACY;
}

inline __attribute__((always_inline)) int cw_perform(const struct cw_entry *entry,
                                                     struct cw_step *steps, size_t count)
{
    cw_name_step(steps, entry->binding.call, entry->binding.per_thread);
    cw_call_begin(steps, count);
    int status = cw_forward(entry);
    cw_call_end(steps, count, status);
    return status;
}

int cw_account(const struct cw_entry *entry, struct cw_step *step, int status)
{
    cw_name_step(step, entry->binding.call, entry->binding.per_thread);
    step->checked_late = true;
    cw_call_begin(step, 1);
    cw_call_end(step, 1, status);
    return status;
}

int cw_run_translated(struct cw_entry *entry, cw_translation *translate)
{
    entry->binding = cw_shim_thread()->binding;
    if (cw_is_reentered())
        return cw_forward(entry);
    struct cw_step step = {.op.device = CW_NO_DEVICE};
    translate(&step, &step.op, entry->arguments);
    return cw_perform(entry, &step, 1);
}

inline __attribute__((always_inline)) bool cw_custom_begin(struct cw_entry *entry, bool inner)
{
    entry->binding = cw_shim_thread()->binding;
    entry->inner = inner;
    if (inner)
        return !cw_thread.locks;
    if (cw_is_reentered() || !cw_process_is_watched())
        return false;
    return cw_thread.inside = true;
}

inline __attribute__((always_inline)) int cw_custom_end(bool inner, int status)
{
    if (!inner)
        cw_thread.inside = false;
    return status;
}
