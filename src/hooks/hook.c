#include "hooks/hook.h"

#include "checks/zones/strict.h"
#include "driver/queries.h"
#include "process/process.h"

int cw_forward(const struct cw_entry *entry)
{
    if (cw_beneath[entry->binding.call])
        return cw_strict_forward(&entry->binding, entry->forward, entry->arguments);
    return entry->forward(entry->binding.real, entry->arguments);
}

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

CW_NO_FRAME int cw_perform(const struct cw_entry *entry, struct cw_step *steps, size_t count)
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

int cw_pass_status(const struct cw_entry *entry, int status)
{
    const char *hint;
    if (status && status != CUDA_ERROR_NOT_READY && cw_classify(status, &hint) == CW_CONTEXT_LOST)
        cw_account(entry, &(struct cw_step){.op.kind = CW_OP_QUERY}, status);
    return status;
}

int cw_run_translated(struct cw_entry *entry, cw_translation *translate)
{
    entry->binding = *cw_process.shim->binding();
    if (cw_thread.inside)
        return cw_forward(entry);
    struct cw_step step = {.op.device = CW_NO_DEVICE};
    translate(&step, &step.op, entry->arguments);
    return cw_perform(entry, &step, 1);
}

int cw_run_custom(struct cw_entry *entry, int (*around)(struct cw_entry *, void *), bool inner)
{
    entry->binding = *cw_process.shim->binding();
    if (!inner && (cw_thread.inside || !cw_process.watching))
        return cw_forward(entry);
    return around(entry, entry->arguments);
}
