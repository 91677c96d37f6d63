#include "analyzers/render/timeline.h"
#include "cli/analyze.h"
#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/overwrite.h"
#include "report/offline/draft.h"
#include "report/offline/files.h"

/* The traces are read twice, so that nothing is written for a wrong path or process. */
static bool write_timeline(struct cw_request *request, const char *path, GError **error)
{
    g_autoptr(json_t) report = NULL;
    struct cw_summary *summary =
        cw_may_write(path, NULL, 0, error) ? cw_read_runs(request, &report, error) : NULL;
    if (!summary)
        return false;
    cw_summary_free(summary);
    struct cw_draft draft;
    if (!cw_draft_open(&draft, path, error))
        return false;
    request->observer = cw_timeline_open(draft.out);
    summary = cw_summarize(request, error);
    cw_timeline_close(&request->observer);
    if (!summary)
        cw_draft_discard(&draft);
    bool done = summary && cw_draft_commit(&draft, error);
    for (guint i = 0; summary && i < summary->notes->len; i++)
        cw_add_sentence(json_object_get(report, "notes"), "%s", (char *)summary->notes->pdata[i]);
    cw_summary_free(summary);
    cw_print_caveats(stderr, report);
    return done;
}

int cw_command_timeline(int argc, char **argv)
{
    g_autofree char *output = NULL;
    struct cw_request request = {0};
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "The file to write (default: cuwarden-timeline.json)", "FILE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("TRACE...");
    g_option_context_set_summary(
        context, "Writes the calls, the device's copies and the memory counters for Perfetto.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_group(context, cw_filters_group(&request.filter));
    if (!cw_parse_options(context, &argc, &argv))
        return CW_EXIT_FAILED;
    if (argc < 2)
        return cw_fail("name the folder that `cuwarden run` wrote; see `cuwarden timeline --help`");
    request.paths = (const char *const *)argv + 1;
    const char *path = output ? output : "cuwarden-timeline.json";
    g_autoptr(GError) error = NULL;
    if (!write_timeline(&request, path, &error))
        return cw_fail("%s", error->message);
    if (!g_str_equal(path, "-"))
        cw_say("wrote %s; open it at https://ui.perfetto.dev", path);
    return 0;
}
