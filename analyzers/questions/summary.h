/* Reads traces once, and answers what was asked of them. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "analyzers/read/replay.h"

enum cw_trace_question {
    CW_ASK_ADVICE = 1 << 0,
    CW_ASK_MEMORY = 1 << 1,
    CW_ASK_TRANSFERS = 1 << 2,
    CW_ASK_LANES = 1 << 3,
    CW_ASK_PAGE = CW_ASK_ADVICE | CW_ASK_MEMORY | CW_ASK_TRANSFERS | CW_ASK_LANES
};

struct cw_request {
    const char *const *paths; /* folders with traces at any depth; ends with NULL */
    unsigned questions;       /* enum cw_trace_question; processes, losses and gaps always come */
    struct cw_trace_filter filter;      /* narrows the answers, never the totals or the gaps */
    const char *owners;                 /* a file of ownership patterns, or NULL */
    const char *keep_names_in;          /* a run's folder, to store names that outlast a rebuild */
    struct cw_replay_observer observer; /* if set, also sees each process that the filter takes */
};

struct cw_summary {
    size_t traces;        /* CTF traces found; 0 for a run with --no-trace, which is no gap */
    GPtrArray *processes; /* struct cw_traced_process; after an exec a pid comes twice */
    uint64_t lost_events;
    /* A sentence for each thing that is missing or unreadable. A missing end marker gets none:
     * only the process's journal tells a crash from a trace that lost its tail. */
    GPtrArray *gaps;
    GPtrArray *notes;  /* such as why some frames lack names or lines */
    json_t *advice;    /* an array, the best first; empty unless asked for */
    json_t *transfers; /* of all processes together; NULL unless asked for */
};

/* Fails only if a path is no readable folder, or a trace is of a newer version. Shows progress
 * if stderr is a terminal. */
struct cw_summary *cw_summarize(const struct cw_request *request, GError **error);
void cw_summary_free(struct cw_summary *summary);

/* The processes that the filter took, the highest peak first, each with its `memory` answer. */
json_t *cw_summary_processes(const struct cw_summary *summary, bool with_lanes);
