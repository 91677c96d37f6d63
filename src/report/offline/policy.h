/* What a team lets pass. */
#pragma once

#include "report/filter.h"
#include "report/offline/files.h"

enum cw_fail_on {
    CW_FAIL_ON_ERROR,
    CW_FAIL_ON_WARNING,
    CW_FAIL_NEVER
};

/* All zero is the default policy. */
struct cw_policy {
    struct cw_filter filter;
    const char *suppressions_path;
    struct cw_patterns owners;
    json_t *baseline, *budgets;
    bool accept_all; /* a baseline is being written from this run */
    enum cw_fail_on fail_on;
    bool allow_incomplete, allow_no_cuda;
};

enum cw_run_verdict {
    CW_PASSED,
    CW_FAILED,
    CW_UNPROVEN /* something is missing, or nothing was watched */
};

/* The library that the owners file gives a leak to, or NULL. */
const char *cw_policy_owner(const struct cw_policy *policy, const json_t *leak);
bool cw_policy_fails(const struct cw_policy *policy, const json_t *finding);
bool cw_policy_fails_budget(const struct cw_policy *policy, const json_t *budget);

/* Applies the baseline and the budgets to a merged report, counts, and sets "complete" and
 * "passed". */
void cw_policy_judge(const struct cw_policy *policy, json_t *report);
enum cw_run_verdict cw_policy_verdict(const struct cw_policy *policy, const json_t *report);

void cw_policy_clear(struct cw_policy *policy);
