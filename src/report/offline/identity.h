/* When two findings are the same: within a run, and from one build to the next. Results are for
 * g_free. The functions also take anything else that has a "stack" and a "site". */
#pragma once

#include "report/offline/files.h"

enum {
    CW_NEAR_FRAMES = 4 /* the site and its nearest callers */
};

/* Equal for one mistake with one stack, or a race's two, in any process of one build. */
char *cw_finding_stack_key(const json_t *finding);
/* Made of the rule, the call and the near frames' names, so it survives rebuilds and moved lines.
 */
char *cw_finding_fingerprint(const json_t *finding);
char *cw_finding_fingerprint_as(const json_t *finding, const char *rule);
/* The fingerprint and the near frames' lines: it tells apart two mistakes in one function. */
char *cw_finding_place(const json_t *finding);

/* A hash of the near frames' source lines, or "" if the files cannot be read. `sources` caches
 * the files, and starts as an empty JSON object. */
char *cw_finding_source_hash(const json_t *finding, json_t *sources);

/* A new array with a finding for each line that is not suppressed; see report/lines.h. */
json_t *cw_findings_by_line(const json_t *findings);
