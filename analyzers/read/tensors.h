/* Unpacks a `tensors` event into the `alloc` and `free` events that it stands for. */
#pragma once

#include "analyzers/read/event.h"

struct cw_tensor_changes {
    const struct cw_trace_event *all;
    struct cw_trace_event change; /* starts as a copy of `all` */
    size_t taken, begun;
};

/* False at the end, and where the lists do not fit each other. */
bool cw_next_tensor_change(struct cw_tensor_changes *changes);
