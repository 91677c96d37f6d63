/* What changed between two runs, in total and by call site. */
#pragma once

#include "report/offline/files.h"
#include "report/text.h"

/* The lists hold objects with a "site" and a "call"; they are NULL for a run with no trace. */
struct cw_diff_side {
    const json_t *report;
    const json_t *at_peak;   /* with "kind", "blocks" and "bytes" */
    const json_t *transfers; /* with "direction", "count" and "bytes" */
};

/* A call site is a function's calls of one kind, so that moved lines are no change. */
json_t *cw_diff(const struct cw_diff_side *before, const struct cw_diff_side *after);
void cw_print_diff(const struct cw_text *text, const json_t *diff);
