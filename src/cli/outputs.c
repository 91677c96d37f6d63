#include "cli/outputs.h"

#include "cli/cli.h"
#include "cli/overwrite.h"
#include "report/offline/baseline.h"
#include "report/offline/budgets.h"

GOptionGroup *cw_outputs_group(struct cw_outputs *outputs)
{
    char **paths = outputs->paths;
    const GOptionArg file = G_OPTION_ARG_FILENAME, text = G_OPTION_ARG_STRING,
                     texts = G_OPTION_ARG_STRING_ARRAY, flag = G_OPTION_ARG_NONE;
    const int shown = G_OPTION_FLAG_IN_MAIN;
    const GOptionEntry entries[] = {
        {"github", 0, shown, flag, &outputs->github, "Print annotations for GitHub Actions", NULL},
        {"source-root", 0, shown, file, &outputs->source_root,
         "Write paths relative to this (default: the git repository)", "FOLDER"},
        {"fail-on", 0, shown, text, &outputs->fail_on,
         "What fails a run: error (default), warning or never", "LEVEL"},
        {"error-exitcode", 0, shown, text, &outputs->error_exitcode,
         "The exit status of a run that fails (default: 1)", "N"},
        {"severity", 0, shown, texts, &outputs->severities,
         "Make a rule an error, a warning or off", "RULE=LEVEL,..."},
        {"suppressions", 0, shown, file, &outputs->suppressions,
         "Accept the findings that match its rule:pattern lines", "FILE"},
        {"baseline", 0, shown, file, &outputs->baseline,
         "Count only findings that are not in this baseline", "FILE"},
        {"budget", 0, shown, texts, &outputs->budgets,
         "Fail above a limit, such as peak-device=2G or transfer-count=100", "NAME=LIMIT,..."},
        {"owners", 0, shown, file, &outputs->owners,
         "Its library:pattern lines say which memory is a library's own", "FILE"},
        {"allow-incomplete", 0, shown, flag, &outputs->allow_incomplete,
         "Let a run pass although part of it was not seen", NULL},
        {"allow-no-cuda", 0, shown, flag, &outputs->allow_no_cuda,
         "Let a run pass although no process initialised CUDA", NULL},
        {0},
    };
    GOptionGroup *group = g_option_group_new(
        "report", "Reports and policy:", "Show only the options for reports and policy", NULL,
        NULL);
#define CW_FORMAT(name, flag, help) \
    g_option_group_add_entries(     \
        group, (GOptionEntry[2]){{flag, 0, shown, file, &paths[CW_OUTPUT_##name], help, "FILE"}});
#include "cli/formats.def"
    g_option_group_add_entries(group, entries);
    return group;
}

static bool read_verdict_options(struct cw_outputs *outputs, GError **error)
{
    static const char *const levels[] = {
        [CW_FAIL_ON_ERROR] = "error", [CW_FAIL_ON_WARNING] = "warning", [CW_FAIL_NEVER] = "never"};
    struct cw_policy *policy = &outputs->policy;
    while (outputs->fail_on && g_ascii_strcasecmp(outputs->fail_on, levels[policy->fail_on]))
        if (policy->fail_on++ == CW_FAIL_NEVER)
            return cw_refuse(error, "--fail-on takes error, warning or never, not '%s'",
                             outputs->fail_on);
    guint64 status = CW_EXIT_FINDINGS;
    if (outputs->error_exitcode &&
        !g_ascii_string_to_unsigned(outputs->error_exitcode, 10, 0, 255, &status, NULL))
        return cw_refuse(error, "--error-exitcode takes a number from 0 to 255, not '%s'",
                         outputs->error_exitcode);
    outputs->failure_status = (int)status;
    policy->fail_on = status ? policy->fail_on : CW_FAIL_NEVER;
    policy->allow_incomplete = outputs->allow_incomplete;
    policy->allow_no_cuda = outputs->allow_no_cuda;
    policy->accept_all = outputs->paths[CW_OUTPUT_baseline];
    policy->budgets = json_array();
    for (char **list = outputs->budgets; list && *list; list++)
        if (!cw_budgets_parse(policy->budgets, *list, error))
            return false;
    return true;
}

static bool read_policy_files(struct cw_outputs *outputs, GError **error)
{
    struct cw_policy *policy = &outputs->policy;
    char cause[PATH_MAX + CW_TEXT_MAX];
    outputs->severity = outputs->severities ? g_strjoinv(",", outputs->severities) : NULL;
    cw_keep_stream(&outputs->suppressions, CW_PATTERNS_BYTES_MAX);
    cw_keep_stream(&outputs->owners, CW_PATTERNS_BYTES_MAX);
    cw_keep_stream(&outputs->baseline, CW_FILE_BYTES_MAX);
    policy->suppressions_path = outputs->suppressions;
    if ((outputs->severity &&
         !cw_filter_set_severities(&policy->filter, outputs->severity, cause, sizeof cause)) ||
        (outputs->suppressions &&
         !cw_filter_read_suppressions(&policy->filter, outputs->suppressions, cause,
                                      sizeof cause)) ||
        (outputs->owners &&
         !cw_patterns_read(&policy->owners, outputs->owners, "library", cause, sizeof cause)))
        return cw_refuse(error, "%s", cause);
    return !outputs->baseline || (policy->baseline = cw_baseline_read(outputs->baseline, error));
}

bool cw_outputs_may_write(const struct cw_outputs *outputs, char *const *path, GError **error)
{
    /* A baseline may replace the one that was read. */
    const char *others[CW_OUTPUT_COUNT + 3] = {
        outputs->suppressions, outputs->owners,
        path == &outputs->paths[CW_OUTPUT_baseline] ? NULL : outputs->baseline};
    for (int i = 0; i < CW_OUTPUT_COUNT; i++)
        others[3 + i] = path == &outputs->paths[i] ? NULL : outputs->paths[i];
    return !*path || cw_may_write(*path, others, G_N_ELEMENTS(others), error);
}

static bool check_paths(const struct cw_outputs *outputs, GError **error)
{
    for (int i = 0; i < CW_OUTPUT_COUNT; i++)
        if (!cw_outputs_may_write(outputs, &outputs->paths[i], error))
            return false;
    return true;
}

bool cw_outputs_check(struct cw_outputs *outputs)
{
    g_autoptr(GError) error = NULL;
    if (read_verdict_options(outputs, &error) && read_policy_files(outputs, &error) &&
        check_paths(outputs, &error))
        return true;
    cw_say("%s", error->message);
    return false;
}

void cw_outputs_clear(struct cw_outputs *outputs)
{
    for (int i = 0; i < CW_OUTPUT_COUNT; i++)
        g_free(outputs->paths[i]);
    char *const texts[] = {outputs->suppressions, outputs->owners,  outputs->severity,
                           outputs->baseline,     outputs->fail_on, outputs->error_exitcode,
                           outputs->source_root};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(outputs->severities);
    g_strfreev(outputs->budgets);
    cw_policy_clear(&outputs->policy);
    json_decref(outputs->failed_budgets);
    *outputs = (struct cw_outputs){0};
}
