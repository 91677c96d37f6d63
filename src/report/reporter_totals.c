/* The reporter's account of a process as a whole: owners, the status file and the end. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/reporter_state.h"

enum {
    HOLDINGS_IN_STATUS = 20
};

static const char *owner_of(struct cw_reporter *reporter, uint32_t id, bool with_symbols)
{
    struct cw_stack_owner *owner;
    HASH_FIND(hh, reporter->owners, &id, sizeof id, owner);
    if (owner && (owner->name || owner->exact || !with_symbols))
        return owner->name;
    const struct cw_stack *stack = id && reporter->config.stack ? reporter->config.stack(id) : NULL;
    if (!stack)
        return NULL;
    struct cw_frames *frames = with_symbols ? cw_symbols_frames(reporter->symbols, stack) : NULL;
    const char *name = frames ? frames->owner : cw_symbols_owner(reporter->symbols, stack);
    bool exact = frames != NULL;
    free(frames);
    if (!owner && (owner = malloc(sizeof *owner))) {
        owner->stack = id;
        HASH_ADD(hh, reporter->owners, stack, sizeof id, owner);
    }
    if (owner) {
        owner->name = name;
        owner->exact = exact;
    }
    reporter->owners_named += name != NULL;
    return name;
}

const char *cw_reporter_owner(struct cw_reporter *reporter, uint32_t stack)
{
    CW_ENTER_REPORTER;
    return owner_of(reporter, stack, false);
}

const char *cw_reporter_exact_owner(struct cw_reporter *reporter, uint32_t stack)
{
    CW_ENTER_REPORTER;
    return owner_of(reporter, stack, true);
}

/* Views of memory that is counted elsewhere would be counted twice. */
static bool is_counted(const struct cw_holding *holding)
{
    return cw_memory_account(holding->kind) != CW_ACCOUNT_UNCOUNTED;
}

static json_t *account(struct cw_reporter *reporter, const struct cw_snapshot *snapshot)
{
    json_t *summary = cw_totals_json(&snapshot->totals), *libraries = json_array(),
           *counts = json_array();
    for (size_t i = 0; i < snapshot->holding_count; i++) {
        const struct cw_holding *holding = &snapshot->holdings[i];
        const char *owner = is_counted(holding) ? owner_of(reporter, holding->stack, false) : NULL;
        if (owner)
            cw_add_to_library(libraries, owner, holding->live.bytes, holding->live.count);
    }
    json_object_set_new(summary, "libraries", libraries);
    for (const struct cw_reported *mistake = reporter->mistakes; mistake;
         mistake = mistake->hh.next) {
        if (mistake->count > 1) {
            json_t *json = json_object();
            cw_reported_set_counts(mistake, json);
            json_array_append_new(counts, json);
        }
    }
    return json_pack("{so so}", "summary", summary, "counts", counts);
}

static void add_holding(struct cw_reporter *reporter, const struct cw_holding *holding)
{
    json_t *json = json_object();
    cw_set_text(json, "kind", cw_memory_id(holding->kind));
    cw_set_text(json, "call", cw_call_name(holding->call));
    cw_set_number(json, "bytes", holding->live.bytes);
    cw_set_number(json, "blocks", holding->live.count);
    cw_set_text(json, "library",
                is_counted(holding) ? owner_of(reporter, holding->stack, false) : NULL);
    bool has_stack = holding->stack && reporter->config.stack;
    cw_status_add_holding(&reporter->status, json, holding->stack,
                          has_stack ? reporter->config.stack(holding->stack) : NULL);
}

/* Where tensors are seen, they stand for their cache's segments. A tensor's call is named after its
 * framework. */
static bool is_shown(struct cw_reporter *reporter, const struct cw_snapshot *snapshot,
                     const struct cw_holding *holding)
{
    if (!is_counted(holding))
        return cw_memory_is_tensor(holding->kind);
    const char *owner =
        snapshot->totals.peak_tensor_bytes ? owner_of(reporter, holding->stack, false) : NULL;
    for (size_t i = 0; owner && i < snapshot->holding_count; i++) {
        if (!strcmp(owner, cw_call_name(snapshot->holdings[i].call)))
            return false;
    }
    return true;
}

static struct cw_status_source source_of(const struct cw_reporter *reporter,
                                         const struct cw_snapshot *snapshot)
{
    struct cw_status_source source = {snapshot->totals, reporter->journal.lines,
                                      .owners_named = reporter->owners_named};
    for (const struct cw_reported *mistake = reporter->mistakes; mistake;
         mistake = mistake->hh.next)
        source.occurrences += mistake->count;
    for (size_t i = 0; i < snapshot->holding_count; i++) {
        const struct cw_holding *holding = &snapshot->holdings[i];
        uint64_t words[] = {holding->stack, holding->kind, holding->live.count,
                            holding->live.bytes};
        source.holdings_hash = XXH3_64bits_withSeed(words, sizeof words, source.holdings_hash);
    }
    return source;
}

void cw_reporter_progress(struct cw_reporter *reporter, const struct cw_snapshot *snapshot)
{
    CW_ENTER_REPORTER;
    struct cw_status_file *status = &reporter->status;
    if (!reporter->journal.folder || !reporter->journal.lines)
        return;
    cw_journal_status_paths(&reporter->journal, status->path, status->draft);
    struct cw_status_source source = source_of(reporter, snapshot);
    if (status->written && !memcmp(&source, &reporter->status_source, sizeof source))
        return;
    cw_status_begin(status, &reporter->journal, account(reporter, snapshot));
    for (size_t i = 0, shown = 0; i < snapshot->holding_count && shown < HOLDINGS_IN_STATUS; i++) {
        if (is_shown(reporter, snapshot, &snapshot->holdings[i])) {
            add_holding(reporter, &snapshot->holdings[i]);
            shown++;
        }
    }
    cw_status_end(status);
    source.owners_named = reporter->owners_named;
    reporter->status_source = source;
}

void cw_reporter_write_status(struct cw_reporter *reporter)
{
    CW_ENTER_REPORTER;
    cw_status_write(&reporter->status);
}

static void print_held(struct cw_reporter *reporter)
{
    for (const struct cw_reported *mistake = reporter->mistakes; mistake;
         mistake = mistake->hh.next) {
        bool stands = mistake->key.held && mistake->count && mistake->receipt.counts;
        const struct cw_text *text = stands ? cw_console_start(&reporter->console) : NULL;
        if (text) {
            cw_print_finding(text, mistake->unfinished);
            cw_print_finding_end(text, mistake->unfinished);
            cw_console_send(&reporter->console);
            cw_reporter_record(reporter, "printed",
                               json_pack("{si ss}", "id", (int)mistake->receipt.id, "printed_to",
                                         cw_console_stderr(&reporter->console).text));
        }
    }
}

static void count_mistakes(const struct cw_reporter *reporter, json_t *summary)
{
    for (const struct cw_reported *mistake = reporter->mistakes; mistake;
         mistake = mistake->hh.next) {
        const struct cw_receipt *receipt = &mistake->receipt;
        const char *total = receipt->severity == CW_ERROR ? "errors" : "warnings";
        cw_add_number(summary, receipt->counts ? total : "suppressed", mistake->count > 0);
        if (receipt->counts && cw_rule_has(mistake->key.rule, CW_IS_LEAK)) {
            cw_add_number(summary, "leaked_bytes", mistake->bytes);
            cw_add_number(summary, "leaked_blocks", mistake->blocks);
        }
    }
}

static void print_summary(struct cw_reporter *reporter, const json_t *summary,
                          enum cw_ending ending)
{
    const struct cw_text *text = cw_console_start(&reporter->console);
    if (!text)
        return;
    const struct cw_patterns *suppressions = &reporter->filter.suppressions;
    for (size_t i = 0; i < suppressions->count; i++) {
        char note[CW_TEXT_MAX];
        snprintf(note, sizeof note, "the suppression on line %u matched nothing: %s:%s",
                 suppressions->items[i].line, suppressions->items[i].name,
                 suppressions->items[i].text);
        if (!suppressions->items[i].used)
            cw_print_note(text, note, false);
    }
    if (ending == CW_ENDED_ABRUPTLY)
        cw_print_note(text, "the process called _exit, so leaks were not judged.", true);
    fputs("cuwarden: ", text->out);
    cw_print_counts(text, summary);
    fputc('\n', text->out);
    cw_print_totals(text, summary);
    cw_console_send(&reporter->console);
}

uint64_t cw_reporter_finish(struct cw_reporter *reporter, const struct cw_snapshot *snapshot,
                            enum cw_ending ending, int exit_status)
{
    static const char *const endings[] = {
        [CW_ENDED_NORMALLY] = "normal",
        [CW_ENDED_FORKED_EXIT] = "forked-exit",
        [CW_ENDED_ABRUPTLY] = "abrupt",
        [CW_ENDED_CONTEXT_LOST] = "context-lost",
    };
    CW_ENTER_REPORTER;
    if (!reporter->journal.lines)
        return 0;
    json_t *end = account(reporter, snapshot),
           *summary = json_copy(json_object_get(end, "summary"));
    cw_set_number(end, "time", (uint64_t)time(NULL));
    cw_set_text(end, "ending", endings[ending]);
    cw_set_number(end, "exit_status", (uint8_t)exit_status);
    print_held(reporter);
    cw_reporter_record(reporter, "end", end);
    count_mistakes(reporter, summary);
    if (!reporter->journal.folder)
        print_summary(reporter, summary, ending);
    uint64_t errors = cw_number_at(summary, "errors");
    json_decref(summary);
    return errors;
}
