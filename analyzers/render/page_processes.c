/* Joins each process of the report, which knows how it fared, with its charts from the trace. */
#include "analyzers/render/page_data.h"

#include "analyzers/questions/values.h"
#include "report/offline/budgets.h"

static json_t *copy_of(const json_t *from, const char *const *keys)
{
    json_t *object = json_object();
    for (; *keys; keys++)
        json_object_set(object, *keys, json_object_get(from, *keys));
    return object;
}

static bool is_child(const json_t *processes, const json_t *process)
{
    CW_EACH (other, processes)
        if (cw_number_at(other, "pid") == cw_number_at(process, "parent") &&
            cw_agree_on(other, process, "host"))
            return true;
    return false;
}

/* Tells the one process that is the run's program, or its rank, how that failed. */
static void blame(const json_t *processes, const json_t *run, json_t *menu)
{
    g_autofree char *failure = cw_program_failure(run);
    bool has_rank = json_is_integer(json_object_get(run, "rank"));
    size_t found = 0, index = 0;
    CW_EACH (process, failure ? processes : NULL) {
        if (cw_agree_on(run, process, "rank") &&
            (has_rank || cw_agree_on(run, process, "command")) && !is_child(processes, process)) {
            found++;
            index = process_index;
        }
    }
    if (found == 1)
        cw_set_text(json_array_get(menu, index), "failure", failure);
}

static bool is_over_budget(const json_t *report, const json_t *process)
{
    g_autoptr(json_t) budgets = json_deep_copy(json_object_get(report, "budgets"));
    cw_budgets_check(budgets, json_object_get(process, "summary"));
    bool over = false;
    CW_EACH (budget, budgets)
        over |= cw_flag_at(budget, "exceeded");
    return over;
}

static json_t *describe_process(const json_t *report, const json_t *process, size_t index)
{
    json_t *entry =
        copy_of(process, (const char *[]){"id", "pid", "host", "rank", "command", "ending", NULL});
    g_autofree char *failure = cw_process_failure(process);
    if (failure)
        cw_set_text(entry, "failure", failure);
    cw_set_number(entry, "index", index);
    cw_set_number(entry, "peak_device_bytes",
                  cw_number_at(json_object_get(process, "summary"), "peak_device_bytes"));
    json_object_set_new(entry, "over_budget", json_boolean(is_over_budget(report, process)));
    return entry;
}

static void count_findings(const json_t *report, json_t *menu)
{
    CW_EACH (finding, json_object_get(report, "findings"))
        CW_EACH (index, json_object_get(finding, "processes"))
            cw_add_number(json_array_get(menu, (size_t)json_integer_value(index)),
                          cw_text_is(finding, "severity", "error") ? "errors" : "warnings", 1);
}

/* Pids repeat, after an exec and in containers, so the journal's id decides where it is known. */
static json_t *entry_of(json_t *menu, const struct cw_traced_process *record)
{
    g_autoptr(json_t) line =
        record->journal->len ? json_loads(record->journal->pdata[0], 0, NULL) : NULL;
    const char *id = cw_text_at(line, "process");
    CW_EACH (entry, menu) {
        bool same = *id ? cw_text_is(entry, "id", id)
                        : cw_number_at(entry, "pid") == (uint64_t)record->pid &&
                              cw_text_is(entry, "host", record->host);
        if (same && !json_object_get(entry, "charts"))
            return entry;
    }
    json_t *entry = json_pack("{si ss sn s[s] so}", "pid", record->pid, "host", record->host,
                              "rank", "command", record->command, "peak_device_bytes",
                              cw_json_number(record->totals.peak_bytes[CW_ACCOUNT_DEVICE]));
    json_array_append_new(menu, entry);
    return entry;
}

static void attach_charts(const struct cw_summary *summary, json_t *menu)
{
    for (guint i = 0; i < summary->processes->len; i++) {
        const struct cw_traced_process *record = summary->processes->pdata[i];
        if (!record->memory)
            continue;
        json_t *charts = json_pack("{so sO}", "seconds", cw_json_seconds(record->nanoseconds),
                                   "lanes", record->lanes);
        json_object_update(charts, record->memory);
        json_object_set_new(entry_of(menu, record), "charts", charts);
    }
}

static uint64_t trouble(const json_t *entry)
{
    return (uint64_t)(*cw_text_at(entry, "failure") != '\0') << 63 |
           (uint64_t)cw_flag_at(entry, "over_budget") << 62 | cw_number_at(entry, "errors") << 32 |
           (uint64_t)cw_text_is(entry, "ending", "abrupt") << 31 | cw_number_at(entry, "warnings");
}

static int worst_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = CW_COMPARE(trouble(b), trouble(a));
    return order ? order
                 : CW_COMPARE(cw_number_at(b, "peak_device_bytes"),
                              cw_number_at(a, "peak_device_bytes"));
}

void cw_page_add_processes(const struct cw_page *page, json_t *data)
{
    json_t *menu = json_array(), *charts = json_array();
    size_t unjudged = 0;
    CW_EACH (process, json_object_get(page->report, "processes")) {
        json_array_append_new(menu, describe_process(page->report, process, process_index));
        unjudged += !cw_text_is(process, "ending", "normal");
    }
    CW_EACH (run, json_object_get(page->report, "runs"))
        blame(json_object_get(page->report, "processes"), run, menu);
    count_findings(page->report, menu);
    attach_charts(page->summary, menu);
    cw_sort_array(menu, worst_first);
    CW_EACH (entry, menu) {
        json_object_del(entry, "id");
        if (json_object_get(entry, "charts")) {
            json_array_append(charts, json_object_get(entry, "charts"));
            cw_set_number(entry, "chart_index", json_array_size(charts) - 1);
            json_object_del(entry, "charts");
        }
    }
    json_object_update_new(data, json_pack("{so so so}", "menu", menu, "charts", charts,
                                           "leaks_unjudged", cw_json_number(unjudged)));
}
