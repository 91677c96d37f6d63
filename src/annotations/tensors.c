#include "annotations/tensors.h"

#include <errno.h>

#include "annotations/ranges.h"
#include "process/checker.h"
#include "process/process.h"
#include "stacks/stacks.h"

enum {
    FRAMES_OF_A_DEATH = 8
};

bool cw_tensors_are_followed(void)
{
    return cw_process.options.tensors && cw_process.watching && !cw_is_reentered();
}

static CW_NO_FRAME void describe(struct cw_op *op, const struct cw_tensor *tensor)
{
    uint64_t rounding = tensor->rounded - tensor->bytes;
    op->kind = CW_OP_ALLOC;
    op->call = tensor->framework;
    op->memory = tensor->kind;
    op->address = tensor->address;
    op->bytes = tensor->bytes;
    op->stream = tensor->stream;
    op->device = tensor->device;
    op->alloc.rounding = rounding < UINT32_MAX ? (uint32_t)rounding : UINT32_MAX;
    op->stack = cw_stack_capture();
}

void cw_tensor_made(const struct cw_tensor *tensor)
{
    int saved_errno = errno;
    struct cw_step step = {0};
    describe(&step.op, tensor);
    cw_apply_tensor(&step);
    errno = saved_errno;
}

/* Under a script, the native frames of a free are only destructors, and the innermost lines say
 * enough. */
void cw_tensor_dropped(enum cw_call framework, enum cw_memory kind, uint64_t address)
{
    int saved_errno = errno;
    struct cw_step step = {.op = {.kind = CW_OP_FREE,
                                  .call = framework,
                                  .memory = kind,
                                  .address = address,
                                  .device = CW_NO_DEVICE,
                                  .stack = cw_stack_capture_script(FRAMES_OF_A_DEATH)}};
    if (!step.op.stack)
        step.op.stack = cw_stack_capture();
    cw_apply_tensor(&step);
    errno = saved_errno;
}

void cw_tensor_refused(const struct cw_tensor *tensor)
{
    int saved_errno = errno;
    struct cw_op op = {.outcome = CW_OUT_OF_MEMORY, .range = cw_current_range()};
    describe(&op, tensor);
    cw_checkers_tensor(&op);
    errno = saved_errno;
}
