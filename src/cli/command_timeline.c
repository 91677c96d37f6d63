#include "analyzers/render/timeline.h"
#include "cli/analyze.h"
#include "cli/cli.h"
#include "cli/filters.h"
#include "report/offline/files.h"

/* The traces are read twice, so that a wrong path or process overwrites no earlier timeline. */
static bool write_timeline(struct cw_request *request, const char *path, GError **error)
{
    g_autoptr(json_t) report = NULL;
    struct cw_summary *summary =
        cw_can_create(path, error) ? cw_read_runs(request, &report, error) : NULL;
    if (!summary)
        return false;
    cw_summary_free(summary);
    FILE *file = cw_create(path, error);
    if (!file)
        return false;
    request->observer = cw_timeline_open(file);
    summary = cw_summarize(request, error);
    cw_timeline_close(&request->observer);
    bool done = cw_finish_file(file, path, summary ? error : NULL) && summary;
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
