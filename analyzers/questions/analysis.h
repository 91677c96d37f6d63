/* Passes a replay's steps to the analyses that were asked for, and gathers their answers. */
#pragma once

#include "analyzers/questions/advice.h"
#include "analyzers/questions/summary.h"

struct cw_analysis {
    const struct cw_request *request;
    struct cw_summary *summary;
    struct cw_symbols *symbols;
    bool stand_in, running; /* of the run that is being read */

    struct cw_advice advice;
    struct cw_transfers *transfers;
};

/* False if the request's file of owners is wrong. */
bool cw_analysis_begin(struct cw_analysis *analysis, const struct cw_request *request,
                       GError **error);

/* A replay for one trace. */
struct cw_replay cw_analysis_replay(struct cw_analysis *analysis);

struct cw_summary *cw_analysis_finish(struct cw_analysis *analysis);
