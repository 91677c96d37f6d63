#include "analyzers/questions/analysis.h"

#include <string.h>

#include "analyzers/questions/lanes.h"
#include "analyzers/questions/memory.h"
#include "analyzers/questions/transfers.h"
#include "analyzers/questions/values.h"
#include "analyzers/read/labels.h"
#include "analyzers/read/sites.h"
#include "report/filter.h"
#include "report/offline/journals.h"
#include "report/offline/names_file.h"

/* Those of one process; NULL where the question was not asked. */
struct analyses {
    struct cw_analysis *analysis;
    struct cw_replayed_process *process;
    struct cw_memory_analysis *memory;
    struct cw_transfers *transfers;
    struct cw_lanes *lanes;
    struct cw_waste_watch *waste;
    void *observer_state;
};

static void *begin_process(struct cw_replayed_process *process, void *data)
{
    struct cw_analysis *analysis = data;
    const struct cw_request *request = analysis->request;
    struct analyses *analyses = g_new(struct analyses, 1);
    *analyses = (struct analyses){.analysis = analysis, .process = process};
    if (request->filter.pid && request->filter.pid != process->record->pid)
        return analyses;
    analyses->transfers = analysis->transfers;
    if (request->questions & CW_ASK_MEMORY)
        analyses->memory = cw_memory_begin(process);
    if (request->questions & CW_ASK_LANES)
        analyses->lanes = cw_lanes_begin(process);
    if (request->questions & CW_ASK_ADVICE)
        analyses->waste = cw_advice_begin(process, !analysis->stand_in);
    if (request->observer.begin)
        analyses->observer_state = request->observer.begin(process, request->observer.data);
    return analyses;
}

static void pass_step(void *state, const struct cw_replay_step *step)
{
    const struct analyses *analyses = state;
    if (analyses->memory)
        cw_memory_step(analyses->memory, step);
    if (analyses->transfers)
        cw_transfers_step(analyses->transfers, analyses->process, step);
    if (analyses->lanes)
        cw_lanes_step(analyses->lanes, step);
    if (analyses->waste)
        cw_advice_step(analyses->waste, step);
    if (analyses->observer_state)
        analyses->analysis->request->observer.step(analyses->observer_state, step);
}

/* The journal's account of the process's end, or NULL. Only a late note may follow it. */
static json_t *closing_line(const GPtrArray *journal)
{
    for (guint i = journal->len; i > 0 && i + 8 > journal->len; i--) {
        json_t *line = json_loads(journal->pdata[i - 1], 0, NULL);
        if (cw_text_is(line, "type", "end"))
            return line;
        json_decref(line);
    }
    return NULL;
}

/* The `growth` findings that still stand at the end of the journal. They name no device, so their
 * blocks say whether the filter takes them. */
static json_t *growth_of(const struct analyses *analyses)
{
    const GPtrArray *journal = analyses->process->record->journal;
    const struct cw_trace_filter *filter = analyses->process->filter;
    json_auto_t *journals = cw_journals_new(), *gaps = json_array();
    json_t *growth = json_array();
    for (guint i = 0; i < journal->len; i++)
        cw_journals_add_text(journals, journal->pdata[i], strlen(journal->pdata[i]), "", gaps,
                             NULL);
    json_auto_t *process =
        cw_journal_replay(json_object_iter_value(json_object_iter(journals)), gaps);
    CW_EACH (finding, json_object_get(process, "findings")) {
        if (!cw_text_is(finding, "rule", "growth") || cw_finding_is_muted(finding))
            continue;
        if ((filter->one_device || filter->range) &&
            !cw_memory_has_blocks_under(analyses->memory, json_object_get(finding, "stack")))
            continue;
        json_t *site = json_object_get(finding, "site");
        const char *where = json_is_object(site) ? cw_site_label(site) : NULL;
        json_array_append_new(
            growth, json_pack("{ss so ss? sO? sO?}", "message", cw_text_at(finding, "message"),
                              "bytes", cw_json_number(cw_number_at(finding, "bytes")), "where",
                              where, "site", site, "stack", json_object_get(finding, "stack")));
    }
    return growth;
}

static void end_process(void *state)
{
    g_autofree struct analyses *analyses = state;
    struct cw_analysis *analysis = analyses->analysis;
    struct cw_replayed_process *process = analyses->process;
    struct cw_traced_process *record = process->record;
    json_auto_t *closing = closing_line(record->journal);
    bool normal = record->ended && cw_text_is(closing, "ending", "normal");
    uint64_t kernels = cw_number_at(json_object_get(closing, "summary"), "kernels");
    if (analyses->memory) {
        json_t *growth = growth_of(analyses);
        record->memory = cw_memory_end(analyses->memory, normal && !record->lost_events);
        json_object_set_new(record->memory, "growth", growth);
    }
    if (analyses->transfers)
        cw_transfers_end_process(analyses->transfers, process);
    if (analyses->lanes)
        record->lanes = cw_lanes_end(analyses->lanes);
    if (analyses->waste)
        cw_advice_end(&analysis->advice, analyses->waste, normal ? &kernels : NULL);
    if (analyses->observer_state)
        analysis->request->observer.end(analyses->observer_state);
    if (analysis->request->keep_names_in)
        cw_call_sites_learn(process->sites);
}

static void take_note(void *notes, const char *text)
{
    g_ptr_array_add(notes, g_strdup(text));
}

static void free_record(void *data)
{
    struct cw_traced_process *record = data;
    g_free(record->host);
    g_free(record->command);
    g_ptr_array_unref(record->journal);
    json_decref(record->memory);
    json_decref(record->lanes);
    g_free(record);
}

void cw_summary_free(struct cw_summary *summary)
{
    if (!summary)
        return;
    g_ptr_array_unref(summary->processes);
    g_ptr_array_unref(summary->gaps);
    g_ptr_array_unref(summary->notes);
    json_decref(summary->advice);
    json_decref(summary->transfers);
    g_free(summary);
}

/* The journal's first line has the process's rank, and its command with the arguments. */
static void name_process(json_t *process, const struct cw_traced_process *record)
{
    json_auto_t *first =
        record->journal->len ? json_loads(record->journal->pdata[0], 0, NULL) : NULL;
    json_t *rank = json_object_get(first, "rank");
    g_autofree char *title =
        json_is_integer(rank) ? g_strdup_printf("Rank %" JSON_INTEGER_FORMAT ", process %d on %s",
                                                json_integer_value(rank), record->pid, record->host)
                              : g_strdup_printf("Process %d on %s", record->pid, record->host);
    json_object_set(process, "rank", json_is_integer(rank) ? rank : json_null());
    cw_set_text(process, "title", title);
    g_autoptr(GString) command = g_string_new(NULL);
    CW_EACH (word, json_object_get(first, "command")) {
        if (json_is_string(word))
            g_string_append_printf(command, "%s%s", word_index ? " " : "", json_string_value(word));
    }
    if (command->len)
        cw_set_text(process, "command", command->str);
}

json_t *cw_summary_processes(const struct cw_summary *summary, bool with_lanes)
{
    json_t *list = json_array();
    for (guint i = 0; i < summary->processes->len; i++) {
        const struct cw_traced_process *record = summary->processes->pdata[i];
        if (!record->memory)
            continue;
        json_t *process = json_pack("{si ss ss so so}", "pid", record->pid, "host", record->host,
                                    "command", record->command, "seconds",
                                    cw_json_seconds(record->nanoseconds), "peak_device_bytes",
                                    cw_json_number(record->totals.peak_bytes[CW_ACCOUNT_DEVICE]));
        name_process(process, record);
        json_object_update(process, record->memory);
        if (with_lanes)
            json_object_set(process, "lanes", record->lanes);
        json_array_append_new(list, process);
    }
    cw_json_rank(list, "peak_device_bytes");
    return list;
}

bool cw_analysis_begin(struct cw_analysis *analysis, const struct cw_request *request,
                       GError **error)
{
    struct cw_summary *summary = g_new0(struct cw_summary, 1);
    summary->processes = g_ptr_array_new_with_free_func(free_record);
    summary->gaps = g_ptr_array_new_with_free_func(g_free);
    summary->notes = g_ptr_array_new_with_free_func(g_free);
    char cause[1024];
    struct cw_symbols *symbols =
        cw_symbols_open(&(struct cw_symbols_config){.debuginfo = cuwarden_debuginfo,
                                                    .owners = request->owners,
                                                    .note = take_note,
                                                    .data = summary->notes},
                        cause, sizeof cause);
    if (!symbols) {
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, cause);
        cw_summary_free(summary);
        return false;
    }
    *analysis = (struct cw_analysis){
        .request = request,
        .summary = summary,
        .symbols = symbols,
        .transfers = request->questions & CW_ASK_TRANSFERS ? cw_transfers_new() : NULL};
    return true;
}

struct cw_replay cw_analysis_replay(struct cw_analysis *analysis)
{
    return (struct cw_replay){.filter = &analysis->request->filter,
                              .observer = {begin_process, pass_step, end_process, analysis},
                              .records = analysis->summary->processes,
                              .symbols = analysis->symbols};
}

struct cw_summary *cw_analysis_finish(struct cw_analysis *analysis)
{
    struct cw_summary *summary = analysis->summary;
    summary->advice = cw_advice_finish(&analysis->advice);
    if (analysis->transfers)
        summary->transfers = cw_transfers_finish(analysis->transfers);
    if (analysis->request->keep_names_in && summary->processes->len)
        cw_names_file_write(analysis->request->keep_names_in, analysis->symbols);
    cw_symbols_close(analysis->symbols);
    return summary;
}
