/* Reads traces once, and answers what was asked of them. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

#include "analyzers/filter.h"
#include "model/calls.h"
#include "model/totals.h"

enum cw_question {
    CW_ASK_ADVICE = 1 << 0,
    CW_ASK_MEMORY = 1 << 1,
    CW_ASK_TRANSFERS = 1 << 2,
    CW_ASK_LANES = 1 << 3,
    CW_ASK_PAGE = CW_ASK_ADVICE | CW_ASK_MEMORY | CW_ASK_TRANSFERS | CW_ASK_LANES
};

struct cw_request {
    const char *const *paths;      /* folders with traces at any depth; ends with NULL */
    unsigned questions;            /* enum cw_question; processes, losses and gaps always come */
    struct cw_trace_filter filter; /* narrows the answers, never the totals or the gaps */
    const char *owners;            /* a file of ownership patterns, or NULL */
    const char *keep_names_in;     /* a run's folder, to store names that outlast a rebuild */
    FILE *timeline;                /* if set, gets the events in a form that Perfetto opens */
};

struct cw_traced_process {
    int pid;
    char *host, *command;
    bool ended; /* its end marker is in the trace */
    bool late;  /* the session started after it, so its first calls are not */
    uint64_t lost_events;
    uint64_t nanoseconds;    /* from its first event to its last */
    struct cw_totals totals; /* of its events; `copies_in_caches` is not known */
    GPtrArray *journal;      /* the lines of its journal that the trace carries */

    /* NULL unless they were asked for, and the filter takes the process. */
    json_t *memory, *lanes;
};

struct cw_summary {
    size_t traces;        /* CTF traces found; 0 for a run with --no-trace, which is no gap */
    GPtrArray *processes; /* struct cw_traced_process; after an exec a pid comes twice */
    uint64_t lost_events;
    /* A sentence for each thing that is missing or unreadable. A missing end marker gets none:
     * only the process's journal tells a crash from a trace that lost its tail. */
    GPtrArray *gaps;
    GPtrArray *notes;  /* why some frames lack names or lines */
    json_t *advice;    /* an array, the best first; empty unless asked for */
    json_t *transfers; /* of all processes together; NULL unless asked for */
};

/* Fails only if a path is no readable folder, or a trace is of a newer version. Shows progress
 * if stderr is a terminal. */
struct cw_summary *cw_summarize(const struct cw_request *request, GError **error);
void cw_summary_free(struct cw_summary *summary);

/* The processes that the filter took, the highest peak first, each with its `memory` answer. */
json_t *cw_summary_processes(const struct cw_summary *summary, bool with_lanes);

/* Prints the best `most` items of `advice`, and nothing if there are none. */
void cw_advice_print(FILE *out, const json_t *advice, size_t most);

/* Writes the HTML page, from a summary that answered CW_ASK_PAGE and the JSON report. */
bool cw_page_write(const char *path, const struct cw_summary *summary, const json_t *report,
                   GError **error);
