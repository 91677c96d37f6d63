#include "report/offline/policy.h"

#include "report/offline/baseline.h"
#include "report/offline/budgets.h"
#include "report/words.h"

const char *cw_policy_owner(const struct cw_policy *policy, const json_t *leak)
{
    const json_t *frame = json_array_get(json_object_get(leak, "stack"), 0);
    for (size_t i = 0; i < policy->owners.count; i++) {
        const struct cw_pattern *pattern = &policy->owners.items[i];
        bool at_site = *pattern->text == '@';
        if (cw_pattern_matches_json(pattern->text + at_site,
                                    at_site ? json_object_get(leak, "site") : frame))
            return g_ascii_strcasecmp(pattern->name, "user") ? pattern->name : NULL;
    }
    return NULL;
}

bool cw_policy_fails_budget(const struct cw_policy *policy, const json_t *budget)
{
    return cw_flag_at(budget, "exceeded") && policy->fail_on != CW_FAIL_NEVER;
}

bool cw_policy_fails(const struct cw_policy *policy, const json_t *finding)
{
    return policy->fail_on == CW_FAIL_ON_WARNING ||
           (policy->fail_on == CW_FAIL_ON_ERROR && cw_text_is(finding, "severity", "error"));
}

static bool watched_nothing(const struct cw_policy *policy, const json_t *report)
{
    bool allowed = policy->allow_no_cuda;
    CW_EACH (run, json_object_get(report, "runs"))
        allowed |= cw_flag_at(run, "allow_no_cuda");
    return !allowed && !json_array_size(json_object_get(report, "processes"));
}

enum cw_run_verdict cw_policy_verdict(const struct cw_policy *policy, const json_t *report)
{
    CW_EACH (finding, json_object_get(report, "findings"))
        if (cw_policy_fails(policy, finding))
            return CW_FAILED;
    CW_EACH (budget, json_object_get(report, "budgets"))
        if (cw_policy_fails_budget(policy, budget))
            return CW_FAILED;
    bool incomplete = !cw_flag_at(report, "complete") && !policy->allow_incomplete;
    return incomplete || watched_nothing(policy, report) ? CW_UNPROVEN : CW_PASSED;
}

static void note_unused_suppressions(const struct cw_policy *policy, json_t *notes)
{
    const struct cw_patterns *suppressions = &policy->filter.suppressions;
    for (size_t i = 0; i < suppressions->count; i++) {
        const struct cw_pattern *pattern = &suppressions->items[i];
        if (pattern->used)
            continue;
        g_autofree char *note =
            g_strdup_printf("%s:%u: unused suppression %s:%s", policy->suppressions_path,
                            pattern->line, pattern->name, pattern->text);
        json_array_append_new(notes, cw_json_text(note));
    }
}

static void apply_baseline(const struct cw_policy *policy, json_t *report)
{
    json_t *findings = json_object_get(report, "findings"),
           *known = json_object_get(report, "baselined");
    if (policy->accept_all) {
        json_array_extend(known, findings);
        json_array_clear(findings);
    } else if (policy->baseline) {
        g_autoptr(json_t) gone = cw_baseline_sift(policy->baseline, findings, known);
        if (json_array_size(gone) && cw_flag_at(report, "complete"))
            cw_add_sentence(
                json_object_get(report, "notes"),
                "%s of the baseline did not occur; --write-baseline drops what is fixed.",
                CW_COUNT(json_array_size(gone), "entry"));
    }
}

/* A level above "tensors" does not say whether they were followed, so their peak must. */
static bool saw_tensors(const json_t *report)
{
    CW_EACH (process, json_object_get(report, "processes"))
        if (cw_text_is(process, "level", "default"))
            return false;
    return cw_number_at(json_object_get(report, "summary"), "peak_tensor_bytes");
}

void cw_policy_judge(const struct cw_policy *policy, json_t *report)
{
    json_t *summary = json_object_get(report, "summary"), *gaps = json_object_get(report, "gaps");
    if (watched_nothing(policy, report))
        cw_add_sentence(
            gaps,
            "No process initialised CUDA, so nothing was checked; --allow-no-cuda accepts that.");
    else if (json_array_size(json_object_get(report, "processes")) &&
             cw_budgets_need_tensors(policy->budgets) && !saw_tensors(report))
        cw_add_sentence(gaps, "The budget peak-tensor cannot be judged: a run had no --tensors, "
                              "or made no tensor in PyTorch's or CuPy's cache.");
    json_object_set_new(report, "complete", json_boolean(!json_array_size(gaps)));
    apply_baseline(policy, report);
    note_unused_suppressions(policy, json_object_get(report, "notes"));

    uint64_t errors = 0;
    CW_EACH (finding, json_object_get(report, "findings"))
        errors += cw_text_is(finding, "severity", "error");
    cw_set_number(summary, "errors", errors);
    cw_set_number(summary, "warnings",
                  json_array_size(json_object_get(report, "findings")) - errors);
    cw_set_number(summary, "suppressed", json_array_size(json_object_get(report, "suppressed")));
    cw_set_number(summary, "baselined", json_array_size(json_object_get(report, "baselined")));
    json_object_set_new(report, "budgets", json_deep_copy(policy->budgets));
    cw_budgets_check(json_object_get(report, "budgets"), summary);
    json_object_set_new(report, "passed",
                        json_boolean(cw_policy_verdict(policy, report) == CW_PASSED));
}

void cw_policy_clear(struct cw_policy *policy)
{
    cw_filter_clear(&policy->filter);
    cw_patterns_clear(&policy->owners);
    json_decref(policy->baseline);
    json_decref(policy->budgets);
    *policy = (struct cw_policy){0};
}
