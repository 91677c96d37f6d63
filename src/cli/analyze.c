#include "cli/analyze.h"

#include "analyzers/render/csv.h"
#include "analyzers/render/page.h"
#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/load_report.h"
#include "cli/overwrite.h"
#include "cli/system.h"
#include "report/offline/draft.h"

enum {
    JSON,
    CSV,
    HTML,
    FILE_COUNT
};

struct options {
    char *paths[FILE_COUNT], *owners;
    int top;
    struct cw_trace_filter filter;
};

static bool has_process(const struct cw_summary *summary, const struct cw_request *request,
                        GError **error)
{
    if (!summary->processes->len && summary->gaps->len)
        return cw_refuse(error, "%s", (const char *)summary->gaps->pdata[0]);
    if (!summary->processes->len)
        return cw_refuse(error,
                         summary->traces ? "the trace in %s has no events: no process used CUDA"
                                         : "%s holds no trace: `cuwarden run` records one, unless "
                                           "it is given --no-trace or LTTng is missing",
                         request->paths[0]);
    bool found = !request->filter.pid;
    for (guint i = 0; i < summary->processes->len; i++)
        found |=
            ((struct cw_traced_process *)summary->processes->pdata[i])->pid == request->filter.pid;
    return found ||
           cw_refuse(error, "process %d is not in the trace; `cuwarden leaks` lists those that are",
                     request->filter.pid);
}

struct cw_summary *cw_read_runs(const struct cw_request *request, json_t **report, GError **error)
{
    __attribute__((cleanup(cw_policy_clear))) struct cw_policy policy = {0};
    char cause[PATH_MAX + CW_TEXT_MAX];
    if (request->owners &&
        !cw_patterns_read(&policy.owners, request->owners, "library", cause, sizeof cause)) {
        cw_refuse(error, "%s", cause);
        return NULL;
    }
    struct cw_summary *summary = cw_summarize(request, error);
    if (summary && has_process(summary, request, error) &&
        (*report = cw_load_report(request->paths, summary, &policy, error))) {
        cw_report_tidy(*report);
        return summary;
    }
    cw_summary_free(summary);
    return NULL;
}

void cw_print_caveats(FILE *out, const json_t *report)
{
    struct cw_text text = {out, cw_wants_colour(fileno(out)), NULL};
    CW_EACH (note, json_object_get(report, "notes"))
        cw_print_note(&text, json_string_value(note), false);
    CW_EACH (gap, json_object_get(report, "gaps"))
        cw_print_note(&text, json_string_value(gap), true);
}

static bool parse(const struct cw_analyzer *analyzer, struct options *options, int *argc,
                  char ***argv)
{
    const GOptionArg file = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"json", 0, 0, file, &options->paths[JSON], "Write the answer and the report as JSON",
         "FILE"},
        {"csv", 0, 0, file, &options->paths[CSV], "Write the table as CSV", "FILE"},
        {"html", 0, 0, file, &options->paths[HTML], "Write the HTML page, with the filters applied",
         "FILE"},
        {"top", 0, 0, G_OPTION_ARG_INT, &options->top,
         "Print this many rows of a table (default: 10)", "N"},
        {"owners", 0, 0, file, &options->owners,
         "Its library:pattern lines say which memory is a library's own", "FILE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("TRACE...");
    g_option_context_set_summary(context, analyzer->description);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_group(context, cw_filters_group(&options->filter));
    return cw_parse_options(context, argc, argv);
}

static bool check(const struct options *options, int argc, GError **error)
{
    if (argc < 2)
        return cw_refuse(error, "name the folder that `cuwarden run` wrote; see `%s --help`",
                         g_get_prgname());
    if (options->top < 1)
        return cw_refuse(error, "--top takes a number from 1, not %d", options->top);
    for (int i = 0; i < FILE_COUNT; i++) {
        const char *path = options->paths[i];
        const char *others[] = {options->paths[(i + 1) % FILE_COUNT], options->owners};
        if (path && !cw_may_write(path, others, G_N_ELEMENTS(others), error))
            return false;
    }
    return true;
}

static bool write_csv(const struct cw_analyzer *analyzer, json_t *answer, const char *path,
                      GError **error)
{
    g_autoptr(json_t) rows = analyzer->csv_rows(answer);
    struct cw_draft draft;
    if (!cw_draft_open(&draft, path, error))
        return false;
    cw_csv_write(draft.out, rows, analyzer->csv_columns);
    return cw_draft_commit(&draft, error);
}

static bool write_page(const char *path, const struct cw_page *page, GError **error)
{
    struct cw_draft draft;
    if (!cw_draft_open(&draft, path, error))
        return false;
    cw_page_write(draft.out, page);
    return cw_draft_commit(&draft, error);
}

static bool present(const struct cw_analyzer *analyzer, const struct options *options,
                    const struct cw_request *request, const struct cw_summary *summary,
                    json_t *report, GError **error)
{
    char *const *paths = options->paths;
    json_t *answer = analyzer->answer(summary);
    json_object_set_new(report, analyzer->member, answer);
    json_object_set_new(report, "filters", cw_filters_json(&options->filter));
    CW_HOLD_SIGPIPE;
    FILE *out = stdout;
    for (int i = 0; i < FILE_COUNT; i++)
        out = g_strcmp0(paths[i], "-") ? out : stderr;
    analyzer->print(&(struct cw_text){out, cw_wants_colour(fileno(out)), NULL}, answer,
                    (size_t)options->top);
    cw_print_caveats(out, report);
    static const struct cw_policy by_default;
    const struct cw_page page = {request, summary, report, &by_default, NULL, 0};
    return (!paths[JSON] || cw_write_json(paths[JSON], report, error)) &&
           (!paths[CSV] || write_csv(analyzer, answer, paths[CSV], error)) &&
           (!paths[HTML] || write_page(paths[HTML], &page, error));
}

static int analyze(const struct cw_analyzer *analyzer, struct options *options, int argc,
                   char **argv)
{
    if (!parse(analyzer, options, &argc, &argv))
        return CW_EXIT_FAILED;
    cw_keep_stream(&options->owners, CW_PATTERNS_BYTES_MAX);
    struct cw_request request = {.paths = (const char *const *)argv + 1,
                                 .questions =
                                     options->paths[HTML] ? CW_ASK_PAGE : analyzer->questions,
                                 .filter = options->filter,
                                 .owners = options->owners};
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) report = NULL;
    struct cw_summary *summary =
        check(options, argc, &error) ? cw_read_runs(&request, &report, &error) : NULL;
    bool done = summary && present(analyzer, options, &request, summary, report, &error);
    cw_summary_free(summary);
    return done ? 0 : cw_fail("%s", error->message);
}

int cw_analyze(const struct cw_analyzer *analyzer, int argc, char **argv)
{
    struct options options = {.top = 10};
    int status = analyze(analyzer, &options, argc, argv);
    for (int i = 0; i < FILE_COUNT; i++)
        g_free(options.paths[i]);
    g_free(options.owners);
    return status;
}
