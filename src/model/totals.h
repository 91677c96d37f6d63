/* What one process has done so far. Only calls that CUDA accepted move the byte counts. */
#pragma once

#include <stdint.h>

#include "model/calls.h"
#include "model/memory.h"

struct cw_tally {
    uint64_t count, bytes;
};

struct cw_totals {
    uint64_t calls;   /* the program's calls that the trace has an event for */
    uint64_t kernels; /* launches, a graph's kernels included */
    uint64_t kernels_checked, kernels_unchecked; /* under --kernels: as a twin, and unchanged */
    struct cw_tally allocations, fills, transfers[CW_DIRECTION_COUNT];
    uint64_t live_bytes[CW_ACCOUNT_UNCOUNTED], peak_bytes[CW_ACCOUNT_UNCOUNTED];
    uint64_t live_tensor_bytes, peak_tensor_bytes; /* on the devices, inside those blocks */
    uint64_t copies_in_caches; /* checked only against the whole segment of a library's cache */
};

/* The blocks of one kind that one stack allocated and that are still live. */
struct cw_holding {
    uint32_t stack;
    enum cw_memory kind;
    enum cw_call call;
    struct cw_tally live;
};
