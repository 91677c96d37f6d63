#include "checks/host/unwritten.h"

#include <string.h>

#include "device/launches.h"

enum {
    PADDING_MAX = 127 /* a gap of this size may be a struct's padding */
};

static uint64_t unseen_writers = 1;

static uint64_t current_generation(void)
{
    return unseen_writers + cw_launch_count;
}

static bool may_be_running(void)
{
    const struct cw_order *order = &cw_process.model.order;
    for (int i = 0; i < order->lane_count; i++) {
        if (order->lanes[i].opaque > order->host[i])
            return true;
    }
    return !cw_launch_is_finished(cw_launch_count);
}

void cw_unwritten_begin(struct cw_chunk *chunk)
{
    chunk->written.generation = may_be_running() ? 0 : current_generation();
}

void cw_unwritten_forgive(struct cw_chunk *chunk)
{
    chunk->written.generation = 0;
}

void cw_unwritten_forgive_all(void)
{
    unseen_writers++;
}

/* In a library's cache, it cannot be told where one of the program's blocks ends. */
static bool is_followed(const struct cw_chunk *chunk)
{
    return chunk->written.generation == current_generation() && !cw_chunk_is_on_host(chunk) &&
           !(chunk->block->flags & CW_BLOCK_IN_CACHE);
}

static void join_with_next(struct cw_written *written, unsigned index)
{
    struct cw_interval *at = &written->list[index];
    at->end = at[1].end > at->end ? at[1].end : at->end;
    memmove(at + 1, at + 2, (--written->count - index - 1) * sizeof *at);
}

void cw_unwritten_write(struct cw_chunk *chunk, const struct cw_span *span)
{
    struct cw_written *written = &chunk->written;
    struct cw_interval *list = written->list;
    if (!is_followed(chunk))
        return;
    if (span->extent.height > 1 && span->pitch > span->extent.width && span->pitch > written->pitch)
        written->pitch = span->pitch;
    unsigned place = written->count++;
    for (; place && list[place - 1].first > span->first; place--)
        list[place] = list[place - 1];
    list[place] = (struct cw_interval){span->first, span->end};
    unsigned closest = 0;
    for (unsigned i = 0; i + 1 < written->count;) {
        if (list[i + 1].first <= list[i].end) {
            join_with_next(written, i);
            continue;
        }
        if (list[i + 1].first - list[i].end < list[closest + 1].first - list[closest].end)
            closest = i;
        i++;
    }
    if (written->count > CW_WRITTEN_MAX)
        join_with_next(written, closest);
}

static bool is_more_than_padding(const struct cw_chunk *chunk, const struct cw_span *span,
                                 struct cw_interval gap)
{
    if (gap.end <= gap.first)
        return false;
    if (gap.first == span->first && gap.end == span->end)
        return true;
    uint64_t bytes = gap.end - gap.first;
    struct cw_span run = {gap.first, gap.end, bytes, bytes, {bytes, 1, 1}};
    uint64_t pitch = span->extent.height > 1 ? span->pitch : chunk->pitch;
    return bytes > PADDING_MAX && bytes >= pitch && bytes >= chunk->written.pitch &&
           cw_spans_overlap(span, &run);
}

bool cw_unwritten_read(struct cw_chunk *chunk, const struct cw_span *span,
                       struct cw_finding *finding)
{
    const struct cw_written *written = &chunk->written;
    for (unsigned i = 0; is_followed(chunk) && i <= written->count; i++) {
        struct cw_interval gap = {span->first, span->end};
        if (i && written->list[i - 1].end > gap.first)
            gap.first = written->list[i - 1].end;
        if (i < written->count && written->list[i].first < gap.end)
            gap.end = written->list[i].first;
        if (is_more_than_padding(chunk, span, gap)) {
            CW_FOUND(finding, unwritten_download, gap.end - gap.first, written->count);
            cw_finding_locate(finding, gap.first, chunk->block);
            return true;
        }
    }
    return false;
}
