/* Joins the two readers of a run: the analyzers' for its trace, the report's for its journals. */
#pragma once

#include "analyzers/questions/summary.h"
#include "report/offline/report.h"

/* As cw_report_load, with the facts that the summary has. */
json_t *cw_load_report(const char *const *paths, const struct cw_summary *summary,
                       struct cw_policy *policy, GError **error);
