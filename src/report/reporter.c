#include "report/reporter.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "report/reporter_state.h"
#include "report/wording/wording.h"

enum {
    PRINTED_MAX = 100, /* while the rest can be read in the report */
    NOTES_MAX = 1000
};

struct cw_reporter_entry cw_reporter_entry_begin(void)
{
    struct cw_reporter_entry entry = {errno, 0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &entry.cancel_state);
    return entry;
}

void cw_reporter_entry_end(const struct cw_reporter_entry *entry)
{
    pthread_setcancelstate(entry->cancel_state, NULL);
    errno = entry->saved_errno;
}

static void note_from_symbols(void *reporter, const char *text)
{
    cw_reporter_note(reporter, text, false);
}

struct cw_reporter *cw_reporter_open(const struct cw_reporter_config *config, char *error,
                                     size_t error_size)
{
    CW_ENTER_REPORTER;
    struct cw_reporter *reporter = calloc(1, sizeof *reporter);
    if (!reporter) {
        snprintf(error, error_size, "out of memory");
        return NULL;
    }
    reporter->config =
        (struct cw_reporter_config){.stack = config->stack, .range_name = config->range_name};
    snprintf(reporter->level, sizeof reporter->level, "%s",
             config->level ? config->level : "default");
    reporter->journal.folder = config->folder ? cw_absolute_path(config->folder) : NULL;
    reporter->journal.spare_folder =
        config->folder && config->spare_folder ? cw_absolute_path(config->spare_folder) : NULL;
    reporter->journal.mirror = config->mirror;
    reporter->notes = json_object();
    struct cw_symbols_config symbols = {cw_debuginfo_load, config->owners, 0, note_from_symbols,
                                        reporter};
    struct cw_filter *filter = &reporter->filter;
    if ((reporter->symbols = cw_symbols_open(&symbols, error, error_size)) &&
        cw_console_open(&reporter->console, config->log_file, config->quiet, error, error_size) &&
        (!config->severities ||
         cw_filter_set_severities(filter, config->severities, error, error_size)) &&
        (!config->suppressions ||
         cw_filter_read_suppressions(filter, config->suppressions, error, error_size)))
        return reporter;
    cw_reporter_close(reporter);
    return NULL;
}

static void free_mistake(struct cw_reported *mistake)
{
    json_decref(mistake->unfinished);
    free(mistake);
}

void cw_reporter_close(struct cw_reporter *reporter)
{
    if (!reporter)
        return;
    CW_ENTER_REPORTER;
    HASH_CLEAR(by_id, reporter->mistakes_by_id);
    CW_TABLE_DESTROY(reporter->mistakes, free_mistake);
    CW_TABLE_DESTROY(reporter->owners, free);
    json_decref(reporter->notes);
    cw_filter_clear(&reporter->filter);
    cw_symbols_close(reporter->symbols);
    cw_console_close(&reporter->console);
    cw_status_close(&reporter->status);
    cw_journal_close(&reporter->journal);
    free(reporter);
}

static void print_note(struct cw_reporter *reporter, const char *note, bool is_gap)
{
    const struct cw_text *text = cw_console_start(&reporter->console);
    if (text) {
        cw_print_note(text, note, is_gap);
        cw_console_send(&reporter->console);
    }
}

void cw_reporter_record(struct cw_reporter *reporter, const char *type, json_t *record)
{
    struct cw_journal *journal = &reporter->journal;
    bool failed_before = journal->failure;
    cw_journal_begin(journal, reporter->level);
    if (type)
        cw_journal_add(journal, type, record);
    if (journal->failure && !failed_before) {
        char note[2 * CW_TEXT_MAX];
        snprintf(note, sizeof note, "cannot write the journal in %s: %s", journal->folder,
                 strerror(journal->failure));
        print_note(reporter, note, true);
    }
}

void cw_reporter_begin(struct cw_reporter *reporter)
{
    CW_ENTER_REPORTER;
    cw_reporter_record(reporter, NULL, NULL);
}

void cw_reporter_note(struct cw_reporter *reporter, const char *text, bool is_gap)
{
    CW_ENTER_REPORTER;
    json_t *note = json_pack("{so sb}", "text", cw_json_text(text), "gap", is_gap);
    const char *valid = cw_text_at(note, "text");
    if (json_object_get(reporter->notes, valid) ||
        (json_object_size(reporter->notes) >= NOTES_MAX && !is_gap)) {
        json_decref(note);
        return;
    }
    json_object_set_new(reporter->notes, valid, json_true());
    print_note(reporter, valid, is_gap);
    cw_set_text(note, "printed_to", cw_console_stderr(&reporter->console).text);
    cw_reporter_record(reporter, "note", note);
}

void cw_reporter_show(struct cw_reporter *reporter, const char *text)
{
    CW_ENTER_REPORTER;
    print_note(reporter, text, false);
}

void cw_reported_set_counts(const struct cw_reported *mistake, json_t *object)
{
    cw_set_number(object, "id", mistake->receipt.id);
    cw_set_number(object, "count", mistake->count);
    if (mistake->bytes || mistake->blocks) {
        cw_set_number(object, "bytes", mistake->bytes);
        cw_set_number(object, "blocks", mistake->blocks);
    }
}

static struct cw_race_side other_side(const struct cw_finding *finding)
{
    if (finding->mistake == CW_MISTAKE_kernel_race)
        return finding->kernel_race.first;
    const struct cw_access_facts *other =
        finding->mistake == CW_MISTAKE_streams_race   ? &finding->streams_race.other
        : finding->mistake == CW_MISTAKE_freed_in_use ? &finding->freed_in_use.other
                                                      : &(struct cw_access_facts){0};
    return (struct cw_race_side){.call = other->call, .stack = other->stack};
}

static struct cw_reported *count(struct cw_reporter *reporter, const struct cw_finding *finding,
                                 bool held)
{
    bool by_words = !finding->stack || cw_rule_has(finding->rule, CW_GOES_BY_WORDS);
    char message[CW_TEXT_MAX] = "";
    if (by_words)
        cw_word_headline(finding, message);
    struct cw_race_side other = other_side(finding);
    struct cw_reported fresh = {
        .key = {finding->rule, finding->severity, finding->call, finding->stack,
                by_words ? cw_hash(message, strlen(message)) : 0, by_words ? finding->range : 0,
                finding->mistake, other.call, other.stack, held},
        .receipt = {HASH_COUNT(reporter->mistakes) + 1, true, true, finding->severity},
    };
    struct cw_reported *mistake;
    HASH_FIND(hh, reporter->mistakes, &fresh.key, sizeof fresh.key, mistake);
    if (mistake) {
        mistake->receipt.first = !mistake->count;
    } else if ((mistake = malloc(sizeof *mistake))) {
        *mistake = fresh;
        HASH_ADD(hh, reporter->mistakes, key, sizeof fresh.key, mistake);
        HASH_ADD(by_id, reporter->mistakes_by_id, receipt.id, sizeof(uint32_t), mistake);
    } else {
        return NULL;
    }
    mistake->count++;
    /* Leaks add up; a growth states its latest size. */
    mistake->bytes =
        finding->held.bytes + (cw_rule_has(finding->rule, CW_IS_LEAK) ? mistake->bytes : 0);
    mistake->blocks =
        finding->held.count + (cw_rule_has(finding->rule, CW_IS_LEAK) ? mistake->blocks : 0);
    return mistake;
}

static struct cw_reported *find(struct cw_reporter *reporter, uint32_t id)
{
    struct cw_reported *mistake;
    HASH_FIND(by_id, reporter->mistakes_by_id, &id, sizeof id, mistake);
    return mistake;
}

static json_t *describe(struct cw_reporter *reporter, struct cw_reported *mistake,
                        const struct cw_finding *finding)
{
    json_t *json = cw_finding_json(finding, reporter->symbols, &reporter->config);
    cw_reported_set_counts(mistake, json);
    cw_filter_apply(&reporter->filter, json);
    mistake->receipt.counts = !cw_finding_is_muted(json);
    if (!json)
        return NULL;
    mistake->receipt.severity = cw_text_is(json, "severity", "error") ? CW_ERROR : CW_WARNING;
    /* Suppressed lines are taken off. */
    mistake->bytes = cw_number_at(json, "bytes");
    mistake->blocks = cw_number_at(json, "blocks");
    return json;
}

static bool print_start(struct cw_reporter *reporter, json_t *finding)
{
    if (reporter->journal.folder && !reporter->console.log_file &&
        reporter->printed++ >= PRINTED_MAX) {
        if (reporter->printed == PRINTED_MAX + 1)
            print_note(reporter, "Further findings are not printed; the report has them all.",
                       false);
        return false;
    }
    const struct cw_text *text = cw_console_start(&reporter->console);
    if (!text)
        return false;
    cw_print_finding(text, finding);
    cw_console_send(&reporter->console);
    cw_set_text(finding, "printed_to", cw_console_stderr(&reporter->console).text);
    return true;
}

struct cw_receipt cw_reporter_finding(struct cw_reporter *reporter,
                                      const struct cw_finding *finding)
{
    CW_ENTER_REPORTER;
    if (cw_rule_has(finding->rule, CW_IS_LEAK) && cw_reporter_exact_owner(reporter, finding->stack))
        return (struct cw_receipt){.severity = finding->severity};
    struct cw_reported *mistake = count(reporter, finding, false);
    if (!mistake) {
        reporter->journal.lines++; /* leaves a gap, so that the run does not pass as clean */
        return (struct cw_receipt){0, false, true, finding->severity};
    }
    if (mistake->receipt.first) {
        json_t *json = describe(reporter, mistake, finding);
        if (mistake->receipt.counts && print_start(reporter, json))
            mistake->unfinished = json_pack("{ss}", "rule", cw_rule_id(finding->rule));
        cw_reporter_record(reporter, "finding", json);
    }
    return mistake->receipt;
}

void cw_reporter_status(struct cw_reporter *reporter, uint32_t id, int status, const char *name)
{
    CW_ENTER_REPORTER;
    struct cw_reported *mistake = find(reporter, id);
    if (!mistake || mistake->answered)
        return;
    mistake->answered = true;
    if (name) {
        json_t *answer = json_pack("{si so}", "code", status, "name", cw_json_text(name));
        json_object_set(mistake->unfinished, "status", answer);
        cw_reporter_record(reporter, "answer",
                           json_pack("{sI so}", "id", (json_int_t)id, "status", answer));
    }
    if (mistake->key.held || !mistake->unfinished)
        return;
    const struct cw_text *text = cw_console_start(&reporter->console);
    if (text) {
        cw_print_finding_end(text, mistake->unfinished);
        cw_console_send(&reporter->console);
    }
    json_decref(mistake->unfinished);
    mistake->unfinished = NULL;
}

uint32_t cw_reporter_hold(struct cw_reporter *reporter, const struct cw_finding *finding)
{
    CW_ENTER_REPORTER;
    struct cw_reported *mistake = count(reporter, finding, true);
    if (!mistake)
        return 0;
    if (mistake->receipt.first) {
        mistake->answered = false;
        json_decref(mistake->unfinished);
        mistake->unfinished = describe(reporter, mistake, finding);
        json_object_set_new(mistake->unfinished, "held", json_true());
        cw_reporter_record(reporter, "finding", json_incref(mistake->unfinished));
    }
    return mistake->receipt.id;
}

void cw_reporter_withdraw(struct cw_reporter *reporter, uint32_t id)
{
    CW_ENTER_REPORTER;
    struct cw_reported *mistake = find(reporter, id);
    if (mistake && mistake->key.held && mistake->count) {
        mistake->count = 0;
        cw_reporter_record(reporter, "count",
                           json_pack("{sI si}", "id", (json_int_t)id, "count", 0));
    }
}
