/* The user's say over findings: a severity for each rule, and suppressions. */
#pragma once

#include "model/finding.h"
#include "report/json.h"
#include "report/patterns.h"

/* All zero changes nothing. */
struct cw_filter {
    const char *severities[CW_RULE_COUNT]; /* "error", "warning", "off", or NULL for the usual */
    struct cw_patterns suppressions;
    struct cw_pattern_index *index; /* this and `sources` are made at the first finding */
    json_t *sources;
};

/* Each returns false with the cause in `error`. The list reads `leak=warning,growth=off`. */
bool cw_filter_set_severities(struct cw_filter *filter, const char *list, char *error,
                              size_t error_size);
bool cw_filter_read_suppressions(struct cw_filter *filter, const char *path, char *error,
                                 size_t error_size);

/* Sets the finding's "severity", and "suppressed_by" if a suppression matches its stack. */
void cw_filter_apply(struct cw_filter *filter, json_t *finding);
bool cw_finding_has(const json_t *finding, enum cw_rule_trait trait);
bool cw_finding_is_muted(const json_t *finding);
bool cw_pattern_matches_json(const char *pattern, const json_t *frame);

void cw_filter_clear(struct cw_filter *filter);
