#include "report/offline/journals.h"

#include <string.h>

#include "report/journal.h"
#include "report/offline/processes.h"
#include "report/records.h"
#include "report/words.h"

json_t *cw_journals_new(void)
{
    return json_object();
}

static bool add_record(json_t *journals, json_t *record)
{
    if (!*cw_text_at(record, "process") || !cw_number_at(record, "line"))
        return false;
    json_t *journal = cw_object_at(journals, cw_text_at(record, "process"));
    /* A process that gave up root has left a status file in two places. */
    if (cw_text_is(record, "type", "status")) {
        if (cw_number_at(record, "time") >=
            cw_number_at(json_object_get(journal, "status"), "time"))
            json_object_set(journal, "status", record);
        return true;
    }
    json_object_set(cw_object_at(journal, "lines"), CW_NUMBER(cw_number_at(record, "line")),
                    record);
    return true;
}

bool cw_journals_add_text(json_t *journals, const char *bytes, size_t size, const char *path,
                          json_t *gaps, GError **error)
{
    if (!size)
        cw_add_sentence(gaps, "%s is empty: its process could not write it.", path);
    bool damaged = false;
    for (size_t at = 0, number = 1; at < size; number++) {
        const char *line = bytes + at, *end = memchr(line, '\n', size - at);
        size_t length = end ? (size_t)(end - line) : size - at;
        at += length + 1;
        if (!length || (length == 1 && *line == '\r'))
            continue;
        g_autoptr(GError) cause = NULL;
        g_autoptr(json_t) record =
            cw_parse_versioned(line, length, path, "journal", CW_JOURNAL_VERSION, &cause);
        if (g_error_matches(cause, G_FILE_ERROR, CW_ERROR_NEWER_VERSION)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        if (!add_record(journals, record) && !damaged) {
            cw_add_sentence(gaps, "%s is %s at line %zu.", path, end ? "damaged" : "cut short",
                            number);
            damaged = true;
        }
    }
    return true;
}

bool cw_journals_read_folder(json_t *journals, const char *run_folder, json_t *gaps, GError **error)
{
    g_autofree char *folder = g_build_filename(run_folder, CW_JOURNAL_FOLDER, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_suffix(name, CW_JOURNAL_SUFFIX) && !g_str_has_suffix(name, CW_STATUS_SUFFIX))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(GError) cause = NULL;
        size_t size = 0;
        g_autofree char *bytes = cw_read_file(path, &size, &cause);
        if (!bytes)
            cw_add_sentence(gaps, "%s.", cause->message);
        else if (!cw_journals_add_text(journals, bytes, size, path, gaps, error))
            return false;
    }
    return true;
}

const json_t *cw_journal_first_line(const json_t *journal)
{
    return json_object_get(json_object_get(journal, "lines"), "1");
}

char *cw_process_label(const json_t *process)
{
    uint64_t pid = cw_number_at(process, "pid");
    if (json_is_integer(json_object_get(process, "rank")))
        return g_strdup_printf("rank %" G_GUINT64_FORMAT " (pid %" G_GUINT64_FORMAT ")",
                               cw_number_at(process, "rank"), pid);
    return pid ? g_strdup_printf("process %" G_GUINT64_FORMAT, pid) : g_strdup("a process");
}

static void copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set(to, *keys, json_object_get(from, *keys));
}

struct replay {
    json_t *process, *findings; /* findings by id */
    const json_t *end;
};

static json_t *finding_of(const struct replay *replay, const json_t *record)
{
    return json_object_get(replay->findings, CW_NUMBER(cw_number_at(record, "id")));
}

static void set_counts(const struct replay *replay, const json_t *counts)
{
    copy_members(finding_of(replay, counts), counts,
                 (const char *[]){"count", "bytes", "blocks", NULL});
}

static void take_account(const struct replay *replay, const json_t *account)
{
    CW_EACH (counts, json_object_get(account, "counts"))
        set_counts(replay, counts);
    if (json_is_object(json_object_get(account, "summary")))
        copy_members(replay->process, account,
                     (const char *[]){"time", "summary", "holdings", NULL});
}

static void play(struct replay *replay, json_t *record)
{
    if (cw_text_is(record, "type", "begin")) {
        copy_members(replay->process, record,
                     (const char *[]){"pid", "parent", "host", "rank", "command", "level", NULL});
    } else if (cw_text_is(record, "type", "finding")) {
        json_t *finding = json_copy(record);
        for (const char *const *key =
                 (const char *[]){"version", "process", "line", "type", "id", "held", NULL};
             *key; key++)
            json_object_del(finding, *key);
        json_object_set_new(replay->findings, CW_NUMBER(cw_number_at(record, "id")), finding);
    } else if (cw_text_is(record, "type", "answer")) {
        copy_members(finding_of(replay, record), record, (const char *[]){"status", NULL});
    } else if (cw_text_is(record, "type", "printed")) {
        copy_members(finding_of(replay, record), record, (const char *[]){"printed_to", NULL});
    } else if (cw_text_is(record, "type", "count")) {
        set_counts(replay, record);
    } else if (cw_text_is(record, "type", "note")) {
        json_array_append(json_object_get(replay->process, "notes"), record);
    } else if (cw_text_is(record, "type", "end")) {
        take_account(replay, record);
        copy_members(replay->process, record, (const char *[]){"exit_status", NULL});
        replay->end = record;
    }
}

static int by_line(const void *left, const void *right)
{
    return CW_COMPARE(cw_number_at(*(json_t *const *)left, "line"),
                      cw_number_at(*(json_t *const *)right, "line"));
}

static bool is_alive(const json_t *process)
{
    uint64_t pid = cw_number_at(process, "pid");
    return pid && pid <= G_MAXINT && cw_text_is(process, "host", g_get_host_name()) &&
           cw_process_lives((pid_t)pid);
}

static void judge_ending(const struct replay *replay, bool terminated, uint64_t missing_lines,
                         json_t *gaps)
{
    const char *ending = replay->end                 ? cw_text_at(replay->end, "ending")
                         : is_alive(replay->process) ? "running"
                         : terminated                ? "terminated"
                                                     : "cut-off";
    cw_set_text(replay->process, "ending", ending);
    g_autofree char *label = cw_process_label(replay->process);
    if (missing_lines)
        cw_add_sentence(gaps, "The journal of %s lacks %s, so findings may be missing.", label,
                        CW_COUNT(missing_lines, "line"));
    if (!strcmp(ending, "running"))
        cw_add_sentence(gaps, "Leaks were not judged in %s, which is still running.", label);
    else if (!strcmp(ending, "abrupt"))
        cw_add_sentence(gaps, "Leaks were not judged in %s, which called _exit.", label);
    else if (!strcmp(ending, "cut-off"))
        cw_add_sentence(gaps,
                        "Leaks were not judged in %s, which crashed, was killed, called exec, or "
                        "could not finish its journal.",
                        label);
}

json_t *cw_journal_replay(const json_t *journal, json_t *gaps)
{
    g_autoptr(json_t) lines = json_array();
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(journal, "lines"), key, value)
        json_array_append(lines, value);
    cw_sort_array(lines, by_line);

    g_autoptr(json_t) findings = json_object();
    json_t *summary = cw_totals_json(&(struct cw_totals){0});
    json_object_set_new(summary, "libraries", json_array());
    struct replay replay = {
        json_pack("{si sn so s[] s[]}", "pid", 0, "rank", "summary", summary, "findings", "notes"),
        findings, NULL};
    const json_t *status = json_object_get(journal, "status");
    uint64_t last = 0;
    CW_EACH (record, lines) {
        play(&replay, record);
        last = cw_number_at(record, "line");
        if (last == cw_number_at(status, "line") && !replay.end)
            take_account(&replay, status);
    }
    if (replay.end)
        json_object_del(replay.process, "holdings");
    json_object_foreach (findings, key, value)
        if (cw_number_at(value, "count"))
            json_array_append(json_object_get(replay.process, "findings"), value);
    judge_ending(&replay, cw_flag_at(journal, "terminated"),
                 MAX(last, cw_number_at(status, "line")) - json_array_size(lines), gaps);
    return replay.process;
}
