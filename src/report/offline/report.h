/* Many processes' journals to one report, in the JSON form of docs/report.schema.json. */
#pragma once

#include "model/calls.h"
#include "model/totals.h"
#include "report/offline/policy.h"

enum {
    CW_REPORT_VERSION = 1
};

struct cw_process_facts {
    int pid;
    const char *host;
    bool ended; /* its end marker is in the trace */
    struct cw_totals totals;
    const GPtrArray *journal; /* the lines that the trace carries */
};

/* What was read from the runs' traces. */
struct cw_trace_facts {
    size_t traces, process_count;
    const struct cw_process_facts *processes;
    uint64_t lost_events;
    const GPtrArray *gaps, *notes; /* sentences */
    json_t *advice;
};

/* `paths` ends with NULL; each is a run's folder, a folder of them, or a trace. With no `facts`
 * only journals are read, and with no `policy` the defaults hold. Prints nothing. */
json_t *cw_report_load(const char *const *paths, const struct cw_trace_facts *facts,
                       struct cw_policy *policy, GError **error);

/* The steps of the above, for a caller that has the journals: see journals.h. */
json_t *cw_report_new(void);
void cw_report_build(json_t *report, const json_t *journals, struct cw_policy *policy);

/* Removes "printed_to" and "printed_notes", which serve only the closing text of `run`. */
void cw_report_tidy(json_t *report);
