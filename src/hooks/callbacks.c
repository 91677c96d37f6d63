/* Host callbacks. Once one has started, the host knows that the stream's earlier work is done. */
#include <stdlib.h>

#include "checks/zones/strict.h"
#include "driver/queries.h"
#include "hooks/ops.h"
#include "process/process.h"

struct callback {
    cw_function *function;
    void *data;
    struct cw_moment moment;
};

static struct callback started(void *wrapped)
{
    struct callback callback = *(struct callback *)wrapped;
    free(wrapped);
    cw_lock();
    cw_order_host_waited(&cw_process.model.order, callback.moment.lane, callback.moment.tick);
    cw_unlock();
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

/* NULL if the callback is to go in as it is. A captured one must: the graph shows its parameters.
 */
static struct callback *wrap(const struct cw_entry *entry, CUstream handle, cw_function *function,
                             void *data)
{
    uint64_t stream = cw_stream_of(entry, handle);
    struct callback *callback =
        function && !cw_is_capturing(stream) ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return NULL;
    int lane = cw_lock_lane(stream);
    *callback = (struct callback){function, data,
                                  cw_order_issue(&cw_process.model.order, lane, CW_OPAQUE_WORK)};
    if (cw_process.strict)
        cw_strict_unseen_work(lane);
    cw_unlock();
    return callback;
}

static int enqueue(const struct cw_entry *entry, struct callback *callback)
{
    int status = cw_forward(entry);
    if (status)
        free(callback);
    return cw_pass_status(entry, status);
}

CW_CUSTOM_HOOK(cuLaunchHostFunc, (CUstream, stream), (CUhostFn, function), (void *, data))
{
    struct callback *callback = wrap(entry, a->stream, (cw_function *)a->function, a->data);
    if (callback) {
        a->function = run_host_function;
        a->data = callback;
    }
    return enqueue(entry, callback);
}

CW_CUSTOM_HOOK(cuStreamAddCallback, (CUstream, stream), (CUstreamCallback, function),
               (void *, data), (unsigned, flags))
{
    struct callback *callback = wrap(entry, a->stream, (cw_function *)a->function, a->data);
    if (callback) {
        a->function = run_stream_callback;
        a->data = callback;
    }
    return enqueue(entry, callback);
}
