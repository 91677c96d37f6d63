/* A report for people and for their tools. */
#pragma once

#include "report/offline/policy.h"
#include "report/text.h"

struct cw_rendering {
    const json_t *report;
    const struct cw_policy *policy;
    const char *root;                /* the repository: paths below it are written without it */
    const struct cw_summary *traces; /* for a format that the analyzers write */
};

typedef void cw_format(FILE *out, const struct cw_rendering *rendering);
cw_format cw_format_json, cw_format_sarif, cw_format_junit, cw_format_markdown, cw_format_github,
    cw_format_baseline, cw_format_suppressions, cw_format_ctest;

/* Every finding in full, a section for each process, and the summary. */
void cw_print_report(const struct cw_text *text, const json_t *report);
/* The end of `run`. What the processes printed on this stderr gets one line; so does all, if
 * `brief`. */
void cw_print_closing(const struct cw_text *text, const json_t *report, bool brief);

/* For the formats; strings are for g_free. A finding's whole text, and where and how often it was.
 */
void cw_print_merged_finding(const struct cw_text *text, const json_t *report,
                             const json_t *finding);
void cw_print_summary(const struct cw_text *text, const json_t *report);
char *cw_finding_text(const struct cw_rendering *rendering, const json_t *finding);
char *cw_frame_text(const json_t *frame, const char *base);
char *cw_plain_text(const char *text);
/* The first frame from the site outwards that lies in the repository, else the site. */
const json_t *cw_frame_to_annotate(const json_t *finding, const char *root);
