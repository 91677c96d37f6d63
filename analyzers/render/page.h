/* The HTML page: the files of page/, D3, and the answers as JSON that the scripts draw. */
#pragma once

#include <stdio.h>

#include "analyzers/questions/summary.h"
#include "report/offline/policy.h"

struct cw_page {
    const struct cw_request *request; /* which asked CW_ASK_PAGE */
    const struct cw_summary *summary;
    const json_t *report;
    const struct cw_policy *policy; /* that judged the report */
    const char *judge;              /* "run" or "report"; NULL for a command that fails no run */
    int status;                     /* with which the judge exits */
};

void cw_page_write(FILE *out, const struct cw_page *page);
