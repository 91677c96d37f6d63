#include "checks/zones/poison.h"

#include "device/marks.h"
#include "ptx/twin_abi.h"

void cw_poison_overwritten(struct cw_chunk *chunk, const struct cw_span *span)
{
    uint64_t end = chunk->address + chunk->overwritten;
    if (span->first > end || span->end <= end || cw_span_has_gaps(span))
        return;
    chunk->overwritten = span->end - chunk->address;
    chunk->overwritten_at = cw_launch_count;
}

bool cw_may_be_poison(uint64_t address, uint64_t launch)
{
    const struct cw_chunk *chunk = cw_chunk_holding(address);
    return !chunk || address - chunk->address >= chunk->overwritten ||
           launch <= chunk->overwritten_at;
}

/* A fill that came late would destroy the program's data, so a plain block's is waited for. That is
 * safe only while nothing on the device may be waiting for this thread. */
void cw_poison(const struct cw_chunk *chunk, CUstream stream)
{
    size_t words = chunk->bytes / sizeof(uint32_t);
    if (cw_chunk_is_on_host(chunk) || !words ||
        (!stream && !cw_device_is_free(chunk->context->device)))
        return;
    struct cw_saved_context saved = cw_context_enter(NULL);
    if (!cw_driver.cuMemsetD32Async(chunk->address, CW_POISON, words,
                                    stream ? stream : chunk->context->stream) &&
        !stream)
        cw_driver.cuStreamSynchronize(chunk->context->stream);
    cw_context_leave(saved);
}
