/* Host callbacks. Once one has started, the host knows that the stream's earlier work is done. */
#include <stdlib.h>

#include "hooks/ops.h"

struct callback {
    cw_function *function;
    void *data;
    struct cw_moment moment;
};

static struct callback started(void *wrapped)
{
    struct callback callback = *(struct callback *)wrapped;
    free(wrapped);
    cw_apply_part(&(struct cw_op){
        .kind = CW_OP_ORDER, .order = {.what = CW_CALLBACK_STARTED, .moment = callback.moment}});
    return callback;
}

static void run_host_function(void *wrapped)
{
    struct callback callback = started(wrapped);
    ((CUhostFn)callback.function)(callback.data);
}

static void run_stream_callback(CUstream stream, CUresult status, void *wrapped)
{
    struct callback callback = started(wrapped);
    ((CUstreamCallback)callback.function)(stream, status, callback.data);
}

/* Forwards the call with `wrapper` in the place of the program's function. A captured one goes in
 * as it is, since the graph shows its parameters. */
static int enqueue(const struct cw_entry *entry, CUstream stream, cw_function **function,
                   void **data, cw_function *wrapper)
{
    struct cw_step step = {.op.device = CW_NO_DEVICE};
    cw_orders(&step.op, CW_CALLBACK, 0, CW_OPAQUE_WORK);
    cw_on_stream(&step.op, stream);
    cw_name_step(&step, entry->binding.call, entry->binding.per_thread);
    cw_call_begin(&step, 1);
    struct callback *callback =
        *function && step.op.order.moment.tick ? malloc(sizeof *callback) : NULL;
    if (callback) {
        *callback = (struct callback){*function, *data, step.op.order.moment};
        *function = wrapper;
        *data = callback;
    }
    int status = cw_forward(entry);
    if (status)
        free(callback);
    cw_call_end(&step, 1, status);
    return status;
}

#define CALLBACK_PARAMETERS (CUstream, stream), (cw_function *, function), (void *, data)

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the wrapper frees its data when CUDA calls it. */
CW_CUSTOM_HOOK_LOOSE(cuLaunchHostFunc, CALLBACK_PARAMETERS)
{
    return enqueue(entry, a->stream, &a->function, &a->data, (cw_function *)run_host_function);
}

CW_CUSTOM_HOOK_LOOSE(cuLaunchHostFunc_v2, CALLBACK_PARAMETERS, (unsigned, sync_mode))
{
    return enqueue(entry, a->stream, &a->function, &a->data, (cw_function *)run_host_function);
}

CW_CUSTOM_HOOK_LOOSE(cuStreamAddCallback, CALLBACK_PARAMETERS, (unsigned, flags))
{
    return enqueue(entry, a->stream, &a->function, &a->data, (cw_function *)run_stream_callback);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
