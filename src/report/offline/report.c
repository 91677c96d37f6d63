/* Finds the runs, and joins their journals, their run.json and the facts from their traces. */
#include "report/offline/report.h"

#include <string.h>
#include <unistd.h>

#include "report/journal.h"
#include "report/offline/journals.h"
#include "report/offline/merge.h"
#include "report/offline/run_file.h"
#include "report/offline/terminations.h"
#include "report/records.h"
#include "report/words.h"

enum {
    SEARCH_DEPTH = 3,
    RANKS_NAMED = 8
};

struct loading {
    json_t *report, *journals, *gaps;
    GHashTable *visited;
    size_t folders;
};

json_t *cw_report_new(void)
{
    return json_pack("{si s{ss ss} sb sb s[] s[] s{} s[] s[] s[] s[] s[] s[] s[] s{}}", "version",
                     CW_REPORT_VERSION, "tool", "name", "cuwarden", "version", CUWARDEN_VERSION,
                     "complete", true, "passed", true, "gaps", "findings", "summary", "budgets",
                     "advice", "notes", "baselined", "suppressed", "processes", "runs",
                     "printed_notes");
}

static bool has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return !access(path, F_OK);
}

static bool read_run_file(struct loading *loading, const char *folder, bool *recorded,
                          GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_t *run = cw_run_file_read(folder, &cause);
    if (g_error_matches(cause, G_FILE_ERROR, CW_ERROR_NEWER_VERSION)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!run) {
        cw_add_sentence(loading->gaps, "%s.", cause->message);
        return true;
    }
    CW_EACH (gap, json_object_get(run, "gaps"))
        if (json_is_string(gap))
            cw_add_sentence(loading->gaps, "%s", json_string_value(gap));
    json_object_del(run, "gaps");
    *recorded = cw_flag_at(run, "traced") && !*cw_text_at(run, "relay");
    if (cw_text_is(run, "state", "running"))
        cw_add_sentence(loading->gaps,
                        "The run in %s is still in progress, or cuwarden was killed.", folder);
    if (cw_text_is(run, "state", "ended"))
        cw_add_sentence(loading->gaps,
                        "cuwarden was killed during the run in %s. The program has ended since, "
                        "with an unknown status.",
                        folder);
    if (!has(folder, CW_INTACT_FILE))
        cw_add_sentence(loading->gaps, "A journal is missing from %s: the disk may have been full.",
                        folder);
    json_array_append_new(json_object_get(loading->report, "runs"), run);
    return true;
}

static bool read_run(struct loading *loading, const char *folder, GError **error)
{
    bool recorded = false;
    g_autoptr(json_t) journals = cw_journals_new();
    if ((has(folder, CW_RUN_FILE) && !read_run_file(loading, folder, &recorded, error)) ||
        !cw_journals_read_folder(journals, folder, loading->gaps, error))
        return false;
    cw_terminations_mark(journals, folder);
    const char *id;
    json_t *journal;
    json_object_foreach (journals, id, journal)
        json_object_set_new(journal, "recorded", json_boolean(recorded));
    json_object_update_recursive(loading->journals, journals);
    return true;
}

static bool find_runs(struct loading *loading, const char *folder, int depth, GError **error)
{
    bool is_run = has(folder, CW_RUN_FILE) || has(folder, CW_JOURNAL_FOLDER);
    loading->folders += is_run;
    char *real = is_run ? realpath(folder, NULL) : NULL;
    if (real && !g_hash_table_add(loading->visited, real))
        return true;
    if (is_run)
        return read_run(loading, folder, error);
    g_autoptr(GDir) listing = depth < SEARCH_DEPTH ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && !find_runs(loading, path, depth + 1, error))
            return false;
    }
    return true;
}

/* For a folder of ranks; the runs from `first` on were found in it. */
static void check_ranks(const struct loading *loading, const char *folder, size_t first)
{
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    uint64_t ranks = 0;
    CW_EACH (run, json_object_get(loading->report, "runs")) {
        if (run_index >= first && json_is_integer(json_object_get(run, "rank"))) {
            g_hash_table_add(present, GSIZE_TO_POINTER(cw_number_at(run, "rank")));
            ranks = MAX(ranks, cw_number_at(run, "ranks"));
        }
    }
    if (g_hash_table_size(present) >= ranks)
        return;
    uint64_t missing = ranks - g_hash_table_size(present), named = 0;
    g_autoptr(GString) list = g_string_new("");
    for (size_t rank = 0; rank < ranks && named < RANKS_NAMED; rank++)
        if (!g_hash_table_contains(present, GSIZE_TO_POINTER(rank)))
            g_string_append_printf(list, named++ ? ", %zu" : "%zu", rank);
    cw_add_sentence(loading->gaps, "%s lacks %s of %s: %s%s.", folder, CW_NUMBER(missing),
                    CW_COUNT(ranks, "rank"), list->str, missing > named ? " and more" : "");
}

static bool read_path(struct loading *loading, const char *path, bool may_be_trace, GError **error)
{
    if (access(path, F_OK) || (g_file_test(path, G_FILE_TEST_IS_DIR) && access(path, R_OK | X_OK)))
        return cw_refuse(error, "cannot read %s: %s", path, g_strerror(errno));
    size_t folders = loading->folders,
           runs = json_array_size(json_object_get(loading->report, "runs"));
    if (!find_runs(loading, path, 0, error))
        return false;
    if (folders == loading->folders && !(may_be_trace && g_file_test(path, G_FILE_TEST_IS_DIR)))
        return cw_refuse(
            error, "%s is no trace of cuwarden's; give the folder that `cuwarden run` wrote", path);
    if (!has(path, CW_RUN_FILE))
        check_ranks(loading, path, runs);
    return true;
}

static json_t *journal_with_pid(json_t *journals, const struct cw_process_facts *process)
{
    const char *id;
    json_t *journal;
    json_object_foreach (journals, id, journal) {
        const json_t *begin = cw_journal_first_line(journal);
        if (cw_number_at(begin, "pid") == (uint64_t)process->pid &&
            !json_object_get(journal, "traced") &&
            (!process->host || cw_text_is(begin, "host", process->host)))
            return journal;
    }
    return NULL;
}

/* Whether the file has every line up to the one that `carried` holds. */
static bool is_on_disk(const struct loading *loading, json_t *carried)
{
    void *process = json_object_iter(carried);
    const json_t *last = json_object_iter_value(
        json_object_iter(json_object_get(json_object_iter_value(process), "lines")));
    const json_t *lines =
        json_object_get(json_object_get(loading->journals, json_object_iter_key(process)), "lines");
    uint64_t number = cw_number_at(last, "line");
    while (number && json_object_get(lines, CW_NUMBER(number)))
        number--;
    return last && !number;
}

/* A trace has the lines that a full disk kept out of the file, and the totals up to a crash. */
static bool add_traced_process(struct loading *loading, const struct cw_process_facts *process,
                               GError **error)
{
    g_autoptr(json_t) carried = cw_journals_new();
    /* The last line first: usually it shows that the others need not be parsed again. */
    for (guint i = 0, count = process->journal ? process->journal->len : 0; i < count; i++) {
        if (i == 1 && is_on_disk(loading, carried))
            break;
        const char *line = process->journal->pdata[count - 1 - i];
        if (!cw_journals_add_text(carried, line, strlen(line), "The journal in the trace",
                                  loading->gaps, error))
            return false;
    }
    json_object_update_recursive(loading->journals, carried);
    const char *id = json_object_iter_key(json_object_iter(carried));
    json_t *journal =
        id ? json_object_get(loading->journals, id) : journal_with_pid(loading->journals, process);
    if (journal)
        json_object_update_new(journal,
                               json_pack("{so sb}", "traced", cw_totals_json(&process->totals),
                                         "trace_ended", process->ended));
    else if (process->totals.calls)
        cw_add_sentence(
            loading->gaps,
            "The trace has calls of process %d but not its journal, so findings may be missing.",
            process->pid);
    return true;
}

static bool add_facts(struct loading *loading, const struct cw_trace_facts *facts, GError **error)
{
    for (size_t i = 0; i < facts->process_count; i++)
        if (!add_traced_process(loading, &facts->processes[i], error))
            return false;
    for (guint i = 0; facts->gaps && i < facts->gaps->len; i++)
        cw_add_sentence(loading->gaps, "%s", (const char *)facts->gaps->pdata[i]);
    for (guint i = 0; facts->notes && i < facts->notes->len; i++)
        cw_add_sentence(json_object_get(loading->report, "notes"), "%s",
                        (const char *)facts->notes->pdata[i]);
    if (facts->lost_events && !(facts->gaps && facts->gaps->len))
        cw_add_sentence(loading->gaps, "The trace lost %s.", CW_COUNT(facts->lost_events, "event"));
    const char *id;
    json_t *journal;
    json_object_foreach (loading->journals, id, journal)
        json_object_set_new(journal, "trace_read", json_true());
    cw_set_number(json_object_get(loading->report, "summary"), "lost_events", facts->lost_events);
    json_object_set(loading->report, "advice", facts->advice);
    return true;
}

static int by_rank(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = CW_COMPARE(cw_number_at(a, "rank"), cw_number_at(b, "rank"));
    return order ? order : strcmp(cw_text_at(a, "id"), cw_text_at(b, "id"));
}

static void describe_runs(json_t *report)
{
    json_t *runs = json_object_get(report, "runs"), *summary = json_object_get(report, "summary");
    cw_sort_array(runs, by_rank);
    bool standin = false;
    CW_EACH (run, runs) {
        standin |= cw_flag_at(run, "standin");
        CW_EACH (budget, json_object_get(run, "failed_budgets"))
            if (json_is_string(budget))
                cw_add_sentence(json_object_get(report, "notes"), "The run in %s failed: %s.",
                                cw_text_at(run, "path"), json_string_value(budget));
    }
    json_object_set_new(summary, "standin", json_boolean(standin));
    if (standin)
        cw_add_sentence(json_object_get(report, "notes"),
                        "This ran on the stand-in, not on a GPU: kernels did not run.");
}

static void compare_with_trace(json_t *process, const json_t *journal, json_t *report)
{
    json_t *summary = json_object_get(process, "summary"), *gaps = json_object_get(report, "gaps");
    json_t *traced = json_object_get(journal, "traced");
    bool running = cw_text_is(process, "ending", "running");
    bool ended = !running && !cw_text_is(process, "ending", "cut-off") &&
                 !cw_text_is(process, "ending", "terminated");
    bool missing = !running && !traced && cw_flag_at(journal, "recorded");
    g_autofree char *label = cw_process_label(process);
    json_object_del(traced, "copies_in_caches");
    if (!ended && cw_number_at(traced, "calls") > cw_number_at(summary, "calls"))
        json_object_update(summary, traced);
    else if (ended && traced && !cw_flag_at(journal, "trace_ended") &&
             !cw_flag_at(journal, "terminated"))
        cw_add_sentence(gaps, "The trace stops before %s ended; its findings and totals are whole.",
                        label);
    else if (missing && cw_flag_at(cw_journal_first_line(journal), "other_user"))
        cw_add_sentence(
            json_object_get(report, "notes"),
            "The trace has nothing of %s, which ran as another user; it was checked all the same.",
            label);
    else if (missing)
        cw_add_sentence(gaps, "The trace has nothing of %s%s.", label,
                        ended ? "; its findings and totals are whole" : "");
}

void cw_report_build(json_t *report, const json_t *journals, struct cw_policy *policy)
{
    json_t *processes = json_object_get(report, "processes"), *journal;
    const char *id;
    json_object_foreach ((json_t *)journals, id, journal) {
        json_t *process = cw_journal_replay(journal, json_object_get(report, "gaps"));
        if (cw_flag_at(journal, "trace_read"))
            compare_with_trace(process, journal, report);
        cw_set_text(process, "id", id);
        json_array_append_new(processes, process);
    }
    cw_sort_array(processes, by_rank);
    describe_runs(report);
    struct cw_policy defaults = {0};
    policy = policy ? policy : &defaults;
    cw_merge_processes(report, policy);
    cw_policy_judge(policy, report);
}

json_t *cw_report_load(const char *const *paths, const struct cw_trace_facts *facts,
                       struct cw_policy *policy, GError **error)
{
    g_autoptr(json_t) report = cw_report_new();
    g_autoptr(json_t) journals = cw_journals_new();
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    struct loading loading = {report, journals, json_object_get(report, "gaps"), visited, 0};
    for (; *paths; paths++)
        if (!read_path(&loading, *paths, facts && facts->traces, error))
            return NULL;
    if (facts && !add_facts(&loading, facts, error))
        return NULL;
    cw_report_build(report, journals, policy);
    return g_steal_pointer(&report);
}

void cw_report_tidy(json_t *report)
{
    json_object_del(report, "printed_notes");
    for (const char *const *list = (const char *[]){"findings", "baselined", "suppressed", NULL};
         *list; list++)
        CW_EACH (finding, json_object_get(report, *list))
            json_object_del(finding, "printed_to");
}
