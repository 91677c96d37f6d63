/* When each call site's copies were made, in a bounded number of spans of time. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct cw_timing {
    uint64_t count, bytes, nanoseconds;
};

struct cw_copy_figures {
    struct cw_timing calls;     /* all copies, and the time that their calls took */
    struct cw_timing blocking;  /* those whose call lasted as long as the transfer */
    struct cw_timing on_device; /* those that the device timed */
};

void cw_copy_figures_add(struct cw_copy_figures *sum, const struct cw_copy_figures *more);

struct cw_copy_span {
    uint64_t first, last; /* when its first and last calls ended */
    struct cw_copy_figures figures;
};

struct cw_copy_spans;

struct cw_copy_spans *cw_copy_spans_new(void);
void cw_copy_spans_free(struct cw_copy_spans *spans);

/* A new site's list of struct cw_copy_span, in order of time. It lasts as `spans` does. */
GArray *cw_copy_spans_list(struct cw_copy_spans *spans);

/* Figures without a call, which come late, join the span of the call that ended at `time`. */
void cw_copy_spans_add(struct cw_copy_spans *spans, GArray *list, uint64_t time,
                       const struct cw_copy_figures *figures);
