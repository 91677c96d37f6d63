#include "process/launch_count.h"

#include "device/kernels.h"
#include "device/launches.h"
#include "driver/queries.h"
#include "process/pipeline.h"
#include "process/process.h"

static _Atomic uint64_t series;   /* a digest of its stream and its thread, or 0 */
static _Atomic uint64_t launches; /* in all series so far */
static uint64_t counted;          /* of those, by the model */

static uint64_t digest(uint64_t stream, uint64_t context)
{
    return stream ^ context ^ (uint64_t)cw_thread_id() << 42;
}

static inline bool join_series(uint64_t stream)
{
    uint64_t open = atomic_load_explicit(&series, memory_order_relaxed);
    if (!open || cw_any_capture() ||
        open != digest(stream, stream > CW_STREAM_PER_THREAD ? 0 : cw_current_handle()))
        return false;
    /* A series is one thread's, and a locked add would wait for the launch's writes to land. */
    atomic_store_explicit(&launches, atomic_load_explicit(&launches, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    return true;
}

bool cw_count_launch(uint64_t function, uint64_t stream)
{
    bool joined = join_series(stream);
    if (joined)
        cw_kernel_launched((CUfunction)function, cw_thread.series_moment);
    return joined;
}

bool cw_count_listed_launch(const struct cw_op *op)
{
    bool joined = join_series(op->stream);
    if (joined)
        cw_launch_taken(op->launch.first_number, cw_thread.series_moment);
    return joined;
}

void cw_launch_series_begin(struct cw_stream_key stream, struct cw_moment moment)
{
    cw_thread.series_moment = moment;
    atomic_store_explicit(&series, digest(stream.handle, stream.context), memory_order_relaxed);
}

void cw_launch_series_count(void)
{
    uint64_t now = launches;
    if (now <= counted)
        return;
    cw_model_count_kernels(&cw_process.model, now - counted);
    counted = now;
}

void cw_launch_series_end(void)
{
    if (!atomic_load_explicit(&series, memory_order_relaxed))
        return;
    atomic_store_explicit(&series, 0, memory_order_relaxed);
    cw_launch_series_count();
}
