/* Which part of a run an analysis is about. All zero is the whole of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cw_trace_filter {
    int pid;
    bool one_device;
    int device;
    uint64_t from, until; /* nanoseconds since each process's first event; until 0 has no limit */
    const char *range;    /* a glob for the name of an NVTX range around the call */
};
