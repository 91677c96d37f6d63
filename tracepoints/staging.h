/* LTTng's generated probes make an indirect call into the ring buffer for every field, which for a
 * copy's 23 fields is a quarter of all that a call costs. These macros turn the probes' calls into
 * stores to a small buffer, which is written in one piece. The trace is the same, byte for byte.
 *
 * Each macro follows `channel->ops->` in the probe. One buffer will do, as writers take turns. */
#pragma once

#include <lttng/ust-events.h>
#include <lttng/ust-ringbuffer-context.h>
#include <string.h>

#ifndef LTTNG_UST_RING_BUFFER_NATURAL_ALIGN /* fields are packed */

static struct {
    size_t used;
    char bytes[256];
} staged;

static inline void write_staged(struct lttng_ust_ring_buffer_ctx *context,
                                struct lttng_ust_channel_buffer *channel)
{
    if (staged.used)
        channel->ops->event_write(context, staged.bytes, staged.used, 1);
    staged.used = 0;
}

static inline __attribute__((always_inline)) void stage(struct lttng_ust_ring_buffer_ctx *context,
                                                        struct lttng_ust_channel_buffer *channel,
                                                        const void *field, size_t size)
{
    if (size <= sizeof staged.bytes - staged.used) {
        memcpy(staged.bytes + staged.used, field, size);
        staged.used += size;
    } else {
        write_staged(context, channel);
        channel->ops->event_write(context, field, size, 1);
    }
}

#define CW_IN_PROBE(action) struct_size ? (action) : (void)0
#define event_write(context, field, size, alignment) \
    CW_IN_PROBE(stage(context, __chan, field, size))
#define event_strcpy(context, ...) \
    CW_IN_PROBE((write_staged(context, __chan), __chan->ops->event_strcpy(context, __VA_ARGS__)))
#define event_commit(context) \
    CW_IN_PROBE((write_staged(context, __chan), __chan->ops->event_commit(context)))

#endif
