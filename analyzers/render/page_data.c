#include "analyzers/render/page_data.h"

#include <string.h>

#include "analyzers/questions/values.h"
#include "report/offline/budgets.h"

char *cw_program_failure(const json_t *run)
{
    int signal = (int)cw_number_at(run, "signal"), status = (int)cw_number_at(run, "exit_status");
    if (signal)
        return g_strdup_printf("was ended by signal %d (%s)", signal, g_strsignal(signal));
    return status ? g_strdup_printf("exited with status %d", status) : NULL;
}

char *cw_process_failure(const json_t *process)
{
    if (cw_text_is(process, "ending", "cut-off"))
        return g_strdup("crashed or was cut off");
    if (cw_text_is(process, "ending", "context-lost"))
        return g_strdup("lost its CUDA context");
    return cw_program_failure(process);
}

/* False if `ended`, a run or a process, has no rank. */
static bool name_rank(json_t *endings, const json_t *ended, const char *failure)
{
    bool has_rank = json_is_integer(json_object_get(ended, "rank"));
    if (has_rank)
        cw_add_sentence(endings, "Rank %" G_GUINT64_FORMAT " %s.", cw_number_at(ended, "rank"),
                        failure);
    return has_rank;
}

/* A launcher's own status does not say which of its ranks failed. */
static void name_failed_ranks(const json_t *report, json_t *endings)
{
    CW_EACH (process, json_object_get(report, "processes")) {
        g_autofree char *failure = cw_process_failure(process);
        if (failure)
            name_rank(endings, process, failure);
    }
}

static json_t *describe_verdict(const struct cw_page *page)
{
    static const char *const outcomes[] = {
        [CW_PASSED] = "passed", [CW_FAILED] = "failed", [CW_UNPROVEN] = "unproven"};
    json_t *endings = json_array(), *budgets = json_array();
    bool failed_budget = false, launcher_failed = false;
    CW_EACH (run, json_object_get(page->report, "runs")) {
        g_autofree char *failure = cw_program_failure(run);
        if (failure && !name_rank(endings, run, failure)) {
            cw_add_sentence(endings, "The program %s.", failure);
            launcher_failed = true;
        }
        failed_budget |= json_array_size(json_object_get(run, "failed_budgets")) > 0;
    }
    if (launcher_failed)
        name_failed_ranks(page->report, endings);
    CW_EACH (budget, json_object_get(page->report, "budgets")) {
        g_autofree char *text = cw_budget_text(budget);
        json_t *described = json_copy(budget);
        cw_set_text(described, "text", text);
        json_array_append_new(budgets, described);
    }
    return json_pack("{ss ss? si sb so so sb}", "outcome",
                     outcomes[cw_policy_verdict(page->policy, page->report)], "judge", page->judge,
                     "status", page->status, "warnings_fail",
                     page->policy->fail_on == CW_FAIL_ON_WARNING, "endings", endings, "budgets",
                     budgets, "failed_budget", failed_budget);
}

static void append_word(GString *command, const char *option, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    bool plain = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./")];
    g_string_append_printf(command, " %s%s", option, plain ? word : quoted);
}

static void append_path(GString *command, const char *option, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    append_word(command, option, absolute);
}

/* The command that makes this page again, for the scripts to add a process and a time. */
static json_t *describe_closer_look(const struct cw_request *request)
{
    g_autoptr(GString) command = g_string_new("cuwarden leaks");
    for (const char *const *path = request->paths; path && *path; path++)
        append_path(command, "", *path);
    if (request->owners && !cw_names_descriptor(request->owners))
        append_path(command, "--owners ", request->owners);
    if (request->filter.one_device)
        g_string_append_printf(command, " --device %d", request->filter.device);
    if (request->filter.range)
        append_word(command, "--range=", request->filter.range);
    return cw_json_text(command->str);
}

static json_t *describe_findings(const json_t *findings)
{
    json_t *list = json_array();
    CW_EACH (finding, findings) {
        json_t *described = json_copy(finding);
        json_object_set_new(described, "is_leak",
                            json_boolean(cw_finding_has(finding, CW_IS_LEAK)));
        json_array_append_new(list, described);
    }
    return list;
}

/* If the list has to be cut, a site that leads in count, bytes or time stays on the page. */
static void rank_copies(json_t *rows)
{
    static const char *const costs[] = {"count", "bytes", "call_seconds"};
    for (size_t i = 0; i < G_N_ELEMENTS(costs); i++) {
        double total = 0;
        CW_EACH (row, rows)
            total += cw_real_at(row, costs[i]);
        CW_EACH (row, rows) {
            double share = total > 0 ? cw_real_at(row, costs[i]) / total : 0;
            json_object_set_new(row, "share", json_real(MAX(share, cw_real_at(row, "share"))));
        }
    }
    cw_json_rank(rows, "share");
}

/* The answers may go into other files too, so the page gets rows of its own. */
static json_t *with_ranked_copies(json_t *answer)
{
    json_t *object = json_copy(answer), *rows = json_array();
    CW_EACH (row, json_object_get(answer, "by_site")) {
        json_t *own = json_copy(row);
        json_object_del(own, "stack");
        json_array_append_new(rows, own);
    }
    rank_copies(rows);
    json_object_set_new(object, "by_site", rows);
    return object;
}

json_t *cw_page_data(const struct cw_page *page)
{
    const json_t *report = page->report;
    const json_t *run = json_array_get(json_object_get(report, "runs"), 0);
    json_t *data =
        json_pack("{so so sO? sb so? sO?}", "verdict", describe_verdict(page), "closer",
                  describe_closer_look(page->request), "command", json_object_get(run, "command"),
                  "traced", page->summary->processes->len > 0, "transfers",
                  with_ranked_copies(page->summary->transfers), "advice", page->summary->advice);
    for (const char *const *key = (const char *[]){"summary", "gaps", "notes", "filters", NULL};
         *key; key++)
        json_object_set(data, *key, json_object_get(report, *key));
    for (const char *const *key = (const char *[]){"findings", "baselined", "suppressed", NULL};
         *key; key++)
        json_object_set_new(data, *key, describe_findings(json_object_get(report, *key)));
    cw_page_add_processes(page, data);
    CW_EACH (charts, json_object_get(data, "charts"))
        json_object_set_new(charts, "lanes", with_ranked_copies(json_object_get(charts, "lanes")));
    return data;
}
