/* The report as text. */
#include <string.h>
#include <unistd.h>

#include "report/formats/formats.h"
#include "report/offline/budgets.h"
#include "report/offline/journals.h"
#include "report/offline/merge.h"
#include "report/origins.h"
#include "report/safe_io.h"
#include "report/words.h"

enum {
    CLOSING_FINDINGS = 10,
    CLOSING_IN_FULL = 30,
    CLOSING_SENTENCES = 8,
    NAMED_MAX = 8,
    PROCESSES_SHOWN = 16,
    HOLDINGS_SHOWN = 5,
    OUTLIERS_SHOWN = 5
};

static void print_ranks(FILE *out, const json_t *ranks)
{
    size_t count = json_array_size(ranks), shown = 0;
    fputs(count == 1 ? "rank " : "ranks ", out);
    for (size_t first = 0, last; first < count; first = last + 1) {
        uint64_t low = (uint64_t)json_integer_value(json_array_get(ranks, first));
        for (last = first; last + 1 < count && (uint64_t)json_integer_value(json_array_get(
                                                   ranks, last + 1)) == low + (last + 1 - first);)
            last++;
        if (shown++ == NAMED_MAX) {
            fputs(", ...", out);
            break;
        }
        fprintf(out, first ? ", %" G_GUINT64_FORMAT : "%" G_GUINT64_FORMAT, low);
        if (last > first)
            fprintf(out, "-%" G_GUINT64_FORMAT, low + (last - first));
    }
}

/* "in all 64 processes", or "only in rank 17, of 64 processes". */
static void print_spread(FILE *out, const json_t *report, const json_t *finding)
{
    const json_t *all = json_object_get(report, "processes"),
                 *own = json_object_get(finding, "processes");
    size_t total = json_array_size(all), count = json_array_size(own);
    if (count == total) {
        if (total == 2)
            fputs("in both processes", out);
        else
            fprintf(out, "in all %zu processes", total);
        return;
    }
    fputs(2 * count <= total ? "only in " : "in ", out);
    if (json_array_size(json_object_get(finding, "ranks")))
        print_ranks(out, json_object_get(finding, "ranks"));
    else if (count == 1)
        fprintf(
            out, "process %" G_GUINT64_FORMAT,
            cw_number_at(json_array_get(all, json_integer_value(json_array_get(own, 0))), "pid"));
    else
        fprintf(out, "%zu", count);
    fprintf(out, " of %zu processes", total);
}

static bool has_many_processes(const json_t *report)
{
    return json_array_size(json_object_get(report, "processes")) > 1;
}

void cw_print_merged_finding(const struct cw_text *text, const json_t *report,
                             const json_t *finding)
{
    cw_print_finding(text, finding);
    uint64_t count = cw_number_at(finding, "count");
    if (count > 1 || has_many_processes(report)) {
        fputs("  Seen", text->out);
        if (count > 1)
            fprintf(text->out, " %s times%s", CW_NUMBER(count),
                    has_many_processes(report) ? "," : "");
        if (has_many_processes(report)) {
            fputc(' ', text->out);
            print_spread(text->out, report, finding);
        }
        if (count > 1 && cw_finding_has(finding, CW_IS_LEAK))
            fprintf(text->out, ": %s in %s altogether", CW_BYTES(cw_number_at(finding, "bytes")),
                    CW_COUNT(cw_number_at(finding, "blocks"), "block"));
        fputs(".\n", text->out);
    }
    cw_print_finding_end(text, finding);
}

/* A line that was inlined twice has two offsets. */
static bool is_same_place(const json_t *a, const json_t *b)
{
    uint64_t line = cw_number_at(a, "line");
    return line ? line == cw_number_at(b, "line") && cw_text_is(a, "file", cw_text_at(b, "file"))
                : json_equal(a, b);
}

/* Findings that one helper function makes look alike differ in a caller. */
static const json_t *telling_caller(const json_t *findings, const json_t *finding)
{
    const json_t *stack = json_object_get(finding, "stack"),
                 *site = json_object_get(finding, "site");
    CW_EACH (other, findings) {
        if (other == finding || !is_same_place(site, json_object_get(other, "site")) ||
            !cw_text_is(other, "rule", cw_text_at(finding, "rule")))
            continue;
        CW_EACH (frame, stack)
            if (!cw_frame_json_is_foreign(frame) &&
                !is_same_place(frame, json_array_get(json_object_get(other, "stack"), frame_index)))
                return json_equal(frame, json_object_get(finding, "site")) ? NULL : frame;
    }
    return NULL;
}

static void print_headline(const struct cw_text *text, const json_t *report, const json_t *finding)
{
    fprintf(text->out, "  %-12s", cw_text_is(finding, "severity", "error") ? "Error:" : "Warning:");
    cw_print_plain(text->out, cw_text_at(finding, "rule"));
    if (cw_number_at(finding, "bytes"))
        fprintf(text->out, " of %s", CW_SIZE(cw_number_at(finding, "bytes")));
    if (json_is_object(json_object_get(finding, "site"))) {
        fputs(" at ", text->out);
        cw_print_frame(text, json_object_get(finding, "site"));
    }
    const json_t *caller = telling_caller(json_object_get(report, "findings"), finding);
    if (caller) {
        fputs(", under ", text->out);
        cw_print_frame(text, caller);
    }
    if (cw_number_at(finding, "count") > json_array_size(json_object_get(finding, "processes")))
        fprintf(text->out, ", %s times", CW_NUMBER(cw_number_at(finding, "count")));
    if (has_many_processes(report)) {
        fputs(", ", text->out);
        print_spread(text->out, report, finding);
    }
    fputc('\n', text->out);
}

static void print_outliers(FILE *out, const json_t *summary)
{
    CW_EACH (outlier, json_object_get(summary, "outliers")) {
        if (outlier_index == OUTLIERS_SHOWN)
            break;
        const char *verb = cw_text_is(outlier, "measure", "leaked_bytes")     ? "leaks"
                           : cw_text_is(outlier, "measure", "transfer_bytes") ? "transfers"
                                                                              : "peaks at";
        fprintf(out, "  %-12srank %" G_GUINT64_FORMAT " %s %s; the median is %s\n",
                outlier_index ? "" : "Stands out:", cw_number_at(outlier, "rank"), verb,
                CW_SIZE(cw_number_at(outlier, "bytes")), CW_SIZE(cw_number_at(outlier, "median")));
    }
}

static void print_counts_line(const struct cw_text *text, const json_t *report)
{
    fputs("cuwarden: ", text->out);
    cw_print_counts(text, json_object_get(report, "summary"));
    fputs(cw_flag_at(report, "complete") ? "\n" : "; the report is incomplete\n", text->out);
}

static void print_figures(const struct cw_text *text, const json_t *report)
{
    cw_print_totals(text, json_object_get(report, "summary"));
    print_outliers(text->out, json_object_get(report, "summary"));
    CW_EACH (budget, json_object_get(report, "budgets")) {
        g_autofree char *words = cw_budget_text(budget);
        fprintf(text->out, "  %-12s%s\n",
                cw_flag_at(budget, "exceeded") ? "Error:" : "Budget:", words);
    }
}

void cw_print_summary(const struct cw_text *text, const json_t *report)
{
    print_counts_line(text, report);
    print_figures(text, report);
}

static void print_process(const struct cw_text *text, const json_t *process)
{
    const json_t *summary = json_object_get(process, "summary");
    g_autofree char *label = cw_process_label(process);
    g_autofree char *program = g_path_get_basename(
        json_string_value(json_array_get(json_object_get(process, "command"), 0)) ?: "?");
    fprintf(text->out, "cuwarden: %s, ", label);
    cw_print_plain(text->out, program);
    fprintf(text->out, ": %s, peak %s, %s copied", CW_COUNT(cw_number_at(summary, "calls"), "call"),
            CW_SIZE(cw_number_at(summary, "peak_device_bytes")),
            CW_SIZE(cw_transfer_total(summary, "bytes")));
    if (cw_number_at(summary, "leaked_blocks"))
        fprintf(text->out, ", %s leaked", CW_SIZE(cw_number_at(summary, "leaked_bytes")));
    fputc('\n', text->out);
    CW_EACH (holding, json_object_get(process, "holdings")) {
        if (holding_index == HOLDINGS_SHOWN)
            break;
        fprintf(text->out, "  %-12s%s in %s from ",
                holding_index ? "" : "Last live:", CW_SIZE(cw_number_at(holding, "bytes")),
                CW_COUNT(cw_number_at(holding, "blocks"), "block"));
        cw_print_frame(text, json_object_get(holding, "site"));
        fputc('\n', text->out);
    }
}

static void print_processes(const struct cw_text *text, const json_t *report)
{
    const json_t *processes = json_object_get(report, "processes");
    CW_EACH (process, processes) {
        if (process_index == PROCESSES_SHOWN) {
            fprintf(text->out, "cuwarden: ... and %zu more processes, which --json lists\n",
                    json_array_size(processes) - process_index);
            break;
        }
        if (has_many_processes(report) || json_array_size(json_object_get(process, "holdings")))
            print_process(text, process);
    }
}

static void print_program_endings(const struct cw_text *text, const json_t *report)
{
    size_t shown = 0;
    CW_EACH (run, json_object_get(report, "runs")) {
        int signal = (int)cw_number_at(run, "signal"),
            status = (int)cw_number_at(run, "exit_status");
        if ((!signal && !status) || shown++ >= CLOSING_SENTENCES)
            continue;
        cw_print_label(text, "note");
        if (json_is_integer(json_object_get(run, "rank")))
            fprintf(text->out, "Rank %" G_GUINT64_FORMAT, cw_number_at(run, "rank"));
        else
            fputs("The program", text->out);
        if (signal)
            fprintf(text->out, " was ended by signal %d (%s).\n", signal, g_strsignal(signal));
        else
            fprintf(text->out, " exited with status %d.\n", status);
    }
}

static bool was_printed_here(const char *printed_to)
{
    return *printed_to && !strcmp(printed_to, cw_file_identity(STDERR_FILENO).text);
}

static void print_sentences(const struct cw_text *text, const json_t *report, const char *list,
                            bool closing)
{
    bool are_gaps = !strcmp(list, "gaps");
    size_t count = 0;
    CW_EACH (sentence, json_object_get(report, list)) {
        const char *words = json_string_value(sentence);
        if (closing && !are_gaps &&
            was_printed_here(cw_text_at(json_object_get(report, "printed_notes"), words)))
            continue;
        if (!closing || count++ < CLOSING_SENTENCES)
            cw_print_note(text, words, are_gaps);
    }
    if (count > CLOSING_SENTENCES)
        fprintf(text->out, "cuwarden: ... and %zu more %s\n", count - CLOSING_SENTENCES, list);
}

void cw_print_report(const struct cw_text *text, const json_t *report)
{
    CW_EACH (finding, json_object_get(report, "findings")) {
        cw_print_merged_finding(text, report, finding);
        fputc('\n', text->out);
    }
    print_processes(text, report);
    print_sentences(text, report, "notes", false);
    print_program_endings(text, report);
    print_sentences(text, report, "gaps", false);
    if (json_array_size(json_object_get(report, "processes")))
        cw_print_summary(text, report);
}

void cw_print_closing(const struct cw_text *text, const json_t *report, bool brief)
{
    const json_t *findings = json_object_get(report, "findings");
    size_t shown = MIN(json_array_size(findings), CLOSING_FINDINGS);
    for (size_t i = 0; i < MIN(json_array_size(findings), CLOSING_IN_FULL) && !brief; i++)
        if (!was_printed_here(cw_text_at(json_array_get(findings, i), "printed_to")))
            cw_print_merged_finding(text, report, json_array_get(findings, i));
    print_sentences(text, report, "notes", true);
    print_program_endings(text, report);
    print_sentences(text, report, "gaps", true);
    if (!json_array_size(json_object_get(report, "processes")))
        return;
    print_counts_line(text, report);
    for (size_t i = 0; i < shown; i++)
        print_headline(text, report, json_array_get(findings, i));
    if (json_array_size(findings) > shown)
        fprintf(text->out, "  %-12s... and %zu more\n", "", json_array_size(findings) - shown);
    print_figures(text, report);
}
