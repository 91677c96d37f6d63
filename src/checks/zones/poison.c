#include "checks/zones/poison.h"

#include "ptx/twin_abi.h"

enum {
    LAUNCHES_LOOKED_AT = 64
};

static bool has_run(int lane, uint64_t tick)
{
    for (uint64_t number = cw_launch_count; number && cw_launch_count - number < LAUNCHES_LOOKED_AT;
         number--) {
        const struct cw_launch *launch = cw_launch_at(number);
        if (launch->moment.lane == lane && launch->moment.tick == tick)
            return cw_launch_has_run(number);
    }
    return false;
}

/* Whether no kernel, and no wait for something outside, can be holding the device up. */
static bool is_device_free(void)
{
    const struct cw_order *order = &cw_process.model.order;
    bool is_free = true;
    cw_lock();
    for (int lane = 0; is_free && lane < order->lane_count; lane++)
        is_free = order->lanes[lane].opaque <= order->host[lane] ||
                  has_run(lane, order->lanes[lane].opaque);
    cw_unlock();
    return is_free;
}

/* A fill that came late would destroy the program's data, so a plain block's is waited for. That is
 * safe only while nothing on the device may be waiting for this thread. */
void cw_poison(const struct cw_chunk *chunk, CUstream stream)
{
    size_t words = chunk->bytes / sizeof(uint32_t);
    if (cw_chunk_is_on_host(chunk) || !words || (!stream && !is_device_free()))
        return;
    struct cw_saved_context saved = cw_context_enter(NULL);
    if (!cw_driver.cuMemsetD32Async(chunk->address, CW_POISON, words,
                                    stream ? stream : chunk->context->stream) &&
        !stream)
        cw_driver.cuStreamSynchronize(chunk->context->stream);
    cw_context_leave(saved);
}
