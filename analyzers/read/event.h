/* One event of a trace, with the fields that the analyzers use. A field it lacks is 0 or empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tracepoints/events.h"

/* Those up to RESET stand for calls. The _3d forms share their plain form's type. */
#define CW_EVENT_TYPES(X)           \
    X(ALLOC, "alloc")               \
    X(FREE, "free")                 \
    X(COPY, "copy")                 \
    X(FILL, "fill")                 \
    X(USE, "use")                   \
    X(QUERY, "query")               \
    X(WAIT, "wait")                 \
    X(RESET, "reset")               \
    X(TENSORS, "tensors")           \
    X(BEGIN, "begin")               \
    X(MODULE, "module")             \
    X(STACK, "stack")               \
    X(SCRIPT_FRAME, "script_frame") \
    X(RANGE, "range")               \
    X(RANGE_SPAN, "range_span")     \
    X(DEVICE_TIME, "device_time")   \
    X(PAYLOAD, "payload")           \
    X(FINDING, "finding")           \
    X(JOURNAL, "journal")           \
    X(END, "end")

enum cw_event_type {
#define CW_TYPE(name, id) CW_ON_##name,
    CW_EVENT_TYPES(CW_TYPE)
#undef CW_TYPE
    CW_ON_UNKNOWN /* of a later release: it only takes a sequence number */
};

/* clang-format off */
#define CW_EVENT_NUMBERS(X) \
    X(sequence) X(pid) X(role) X(status) X(thread) X(stack) X(range) X(kernels) X(start) \
    X(duration) X(stream) X(block) X(address) X(bytes) X(kind) X(device) X(leaked) X(async) \
    X(to) X(to_kind) X(to_device) X(from) X(from_kind) X(from_device) X(direction) \
    X(width) X(height) X(to_x) X(to_y) X(to_z) X(to_pitch) X(to_slice_rows) \
    X(version) X(parent) X(id) X(bias) X(line) X(of) X(hash)
#define CW_EVENT_TEXTS(X) \
    X(call) X(host) X(command) X(path) X(build_id) X(function) X(file) X(name) X(rule) \
    X(message) X(line)
#define CW_EVENT_LISTS(X) X(times) X(stacks) X(ages) X(sizes)
/* clang-format on */

enum {
    CW_EVENT_FRAMES_MAX = 256
};

/* Far above any real size or time, and low enough for JSON's signed integers. */
#define CW_EVENT_VALUE_MAX ((uint64_t)1 << 60)

struct cw_event_texts {
#define CW_FIELD(name) const char *name;
    CW_EVENT_TEXTS(CW_FIELD)
#undef CW_FIELD
};

struct cw_event_list {
    size_t count;
    uint64_t values[CW_EVENT_FRAMES_MAX];
};

struct cw_event_lists {
#define CW_FIELD(name) struct cw_event_list name;
    CW_EVENT_LISTS(CW_FIELD)
#undef CW_FIELD
};

struct cw_trace_event {
    enum cw_event_type type;
    uint64_t time;        /* when it was written, on the clock of `start` */
    int64_t clock_offset; /* what turns that clock into the time since 1970 */
#define CW_FIELD(name) uint64_t name;
    CW_EVENT_NUMBERS(CW_FIELD)
#undef CW_FIELD
    struct cw_event_texts text; /* only `call` outlasts the event: it is interned */
    size_t frame_count;
    const uint64_t *addresses, *modules;
    const struct cw_event_lists *lists; /* of a `tensors` event, whose addresses are above */
};

static inline bool cw_event_is_call(const struct cw_trace_event *event)
{
    return event->type <= CW_ON_RESET;
}
