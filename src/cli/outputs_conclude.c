/* From a run's folder to its text, its files and its exit status. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/render/page.h"
#include "analyzers/render/terminal.h"
#include "cli/cli.h"
#include "cli/load_report.h"
#include "cli/outputs.h"
#include "cli/system.h"
#include "report/formats/formats.h"
#include "report/offline/budgets.h"
#include "report/offline/draft.h"
#include "report/offline/merge.h"

enum {
    ADVICE_IN_CLOSING = 1,
    ADVICE_IN_REPORT = 5
};

static char *find_root(const struct cw_outputs *outputs, const char *here)
{
    if (outputs->source_root)
        return g_canonicalize_filename(outputs->source_root, here);
    g_autofree char *folder = g_strdup(here);
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        g_autofree char *git = g_build_filename(folder, ".git", NULL);
        if (g_file_test(git, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&folder);
    }
    return g_strdup(here);
}

/* The page needs more than the other formats. */
struct files {
    struct cw_rendering rendering;
    struct cw_page page;
};

static void cw_format_html(FILE *out, const struct cw_rendering *rendering)
{
    cw_page_write(out, &((const struct files *)rendering)->page);
}

/* A run that was cut short lacks findings, which the baseline would then forget. */
static bool may_write_baseline(const char *path, const struct cw_rendering *rendering,
                               GError **error)
{
    if (cw_policy_verdict(rendering->policy, rendering->report) == CW_UNPROVEN)
        return cw_refuse(error, "%s was not written, since the report is incomplete", path);
    struct stat old;
    CW_EACH (run, json_object_get(rendering->report, "runs"))
        if ((cw_number_at(run, "exit_status") || cw_number_at(run, "signal")) &&
            !stat(path, &old) && old.st_size)
            return cw_refuse(error, "%s was not replaced, since the program failed", path);
    return true;
}

/* One file that fails does not keep the others from being written. */
static bool write_files(const struct cw_outputs *outputs, const struct cw_rendering *rendering)
{
    static cw_format *const formats[CW_OUTPUT_COUNT] = {
#define CW_FORMAT(name, ...) cw_format_##name,
#include "cli/formats.def"
    };
    bool written = true;
    for (int i = 0; i < CW_OUTPUT_COUNT; i++) {
        const char *path = outputs->paths[i];
        g_autoptr(GError) error = NULL;
        struct cw_draft draft;
        if (path && (i != CW_OUTPUT_baseline || may_write_baseline(path, rendering, &error)) &&
            cw_draft_open(&draft, path, &error)) {
            formats[i](draft.out, rendering);
            cw_draft_commit(&draft, &error);
        }
        if (error)
            cw_say("%s", error->message);
        written &= !error;
    }
    return written;
}

static void print_next_command(FILE *out, const json_t *report, const char *folder)
{
    const json_t *totals = json_object_get(report, "summary");
    const char *command = "report", *purpose = "the findings in full";
    if (!json_array_size(json_object_get(report, "findings")) && cw_flag_at(report, "complete")) {
        bool copies = cw_transfer_total(totals, "count");
        command = copies ? "transfers" : "leaks";
        purpose = copies ? "copies over time; `leaks` shows memory" : "memory over time";
    }
    g_autofree char *quoted = g_shell_quote(folder);
    bool plain = !folder[strspn(folder, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./")];
    fprintf(out, "  Next:       cuwarden %s %s", command, *folder == '-' ? "./" : "");
    cw_print_plain(out, plain ? folder : quoted);
    fprintf(out, "   # %s\n", purpose);
}

static void tell(const struct cw_text *text, const json_t *report, const struct cw_summary *summary,
                 const char *folder, enum cw_telling telling)
{
    if (telling == CW_TELL_ALL)
        cw_print_report(text, report);
    else
        cw_print_closing(text, report, telling == CW_TELL_BRIEFLY);
    size_t most = telling == CW_TELL_ALL ? ADVICE_IN_REPORT : ADVICE_IN_CLOSING;
    cw_advice_print(text->out, summary->advice,
                    MIN(most, cw_advice_worth_offering(summary->advice)));
    /* Without a trace, the folder may be a temporary one. */
    if (telling != CW_TELL_ALL && summary->processes->len)
        print_next_command(text->out, report, folder);
    fflush(text->out);
}

static int status_of(const struct cw_outputs *outputs, const json_t *report)
{
    enum cw_run_verdict verdict = cw_policy_verdict(&outputs->policy, report);
    return verdict == CW_FAILED     ? outputs->failure_status
           : verdict == CW_UNPROVEN ? CW_EXIT_FAILED
                                    : 0;
}

/* `run` passes on the program's own status, if that is not 0. */
static int status_of_run(const json_t *report, int verdict)
{
    const json_t *run = json_array_get(json_object_get(report, "runs"), 0);
    int signal = (int)cw_number_at(run, "signal"), status = (int)cw_number_at(run, "exit_status");
    return signal ? CW_EXIT_SIGNAL + signal : status ? status : verdict;
}

static json_t *failed_budgets(const struct cw_policy *policy, const json_t *report)
{
    json_t *sentences = json_array();
    CW_EACH (budget, json_object_get(report, "budgets")) {
        g_autofree char *text = cw_budget_text(budget);
        if (cw_policy_fails_budget(policy, budget))
            cw_add_sentence(sentences, "%s", text);
    }
    return sentences;
}

static int deliver(struct cw_outputs *outputs, const struct cw_request *request,
                   const struct cw_summary *summary, FILE *out, enum cw_telling telling)
{
    g_autoptr(GError) error = NULL;
    /* The command is about to end, and freeing a large report takes a tenth of its time. */
    static json_t *report;
    report = cw_load_report(request->paths, summary, &outputs->policy, &error);
    if (!report)
        return cw_fail("%s", error->message);
    g_autofree char *here = g_get_current_dir();
    g_autofree char *root = find_root(outputs, here);
    int status = status_of(outputs, report);
    outputs->failed_budgets = failed_budgets(&outputs->policy, report);
    bool is_run = telling != CW_TELL_ALL;
    struct files files = {{report, &outputs->policy, root, summary},
                          {request, summary, report, &outputs->policy, is_run ? "run" : "report",
                           is_run ? status_of_run(report, status) : status}};
    CW_HOLD_SIGPIPE;
    if (out)
        tell(&(struct cw_text){out, cw_wants_colour(fileno(out)), here}, report, summary,
             *request->paths, telling);
    if (outputs->github)
        cw_format_github(out == stdout ? stdout : stderr, &files.rendering);
    cw_report_tidy(report);
    return write_files(outputs, &files.rendering) ? status : CW_EXIT_FAILED;
}

int cw_outputs_conclude(struct cw_outputs *outputs, const char *const *folders, FILE *out,
                        enum cw_telling telling)
{
    g_autoptr(GError) error = NULL;
    struct cw_request request = {.paths = folders,
                                 .owners = outputs->owners,
                                 .keep_names_in = telling == CW_TELL_ALL ? NULL : *folders,
                                 .questions =
                                     outputs->paths[CW_OUTPUT_html] ? CW_ASK_PAGE : CW_ASK_ADVICE};
    struct cw_summary *summary = cw_summarize(&request, &error);
    if (!summary)
        return cw_fail("%s", error->message);
    int status = deliver(outputs, &request, summary, out, telling);
    cw_summary_free(summary);
    return status;
}
