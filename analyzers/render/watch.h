/* The live view: what has changed from one report of a running program to the next. */
#pragma once

#include "analyzers/render/terminal.h"
#include "model/memory.h"

struct cw_watch_sample {
    gint64 microseconds;
    uint64_t live_bytes, copied[CW_DIRECTION_COUNT];
};

struct cw_watch {
    struct cw_text text;
    bool redraws; /* one screen that changes; otherwise text that only grows */
    size_t most;

    size_t looks;
    struct cw_watch_sample samples[CW_CHART_COLUMNS]; /* the latest last */
    json_t *told;                                     /* the findings printed so far */
};

void cw_watch_show(struct cw_watch *watch, const json_t *report, bool running);
void cw_watch_clear(struct cw_watch *watch);
