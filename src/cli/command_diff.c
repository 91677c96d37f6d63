#include "cli/cli.h"
#include "cli/load_report.h"
#include "cli/overwrite.h"
#include "report/offline/diff.h"
#include "report/offline/draft.h"

struct compared_run {
    json_t *report, *at_peak, *transfers;
};

static void clear_run(struct compared_run *run)
{
    json_decref(run->report);
    json_decref(run->at_peak);
    json_decref(run->transfers);
}

static bool load(const char *path, struct compared_run *run, GError **error)
{
    const char *const paths[] = {path, NULL};
    struct cw_summary *summary = cw_summarize(
        &(struct cw_request){.paths = paths, .questions = CW_ASK_MEMORY | CW_ASK_TRANSFERS}, error);
    if (!summary)
        return false;
    run->report = cw_load_report(paths, summary, NULL, error);
    if (summary->processes->len) {
        run->at_peak = json_array();
        run->transfers = json_incref(json_object_get(summary->transfers, "by_site"));
    }
    for (guint i = 0; i < summary->processes->len; i++) {
        const struct cw_traced_process *process = summary->processes->pdata[i];
        CW_EACH (usage, json_object_get(process->memory, "usage"))
            json_array_extend(run->at_peak, json_object_get(usage, "at_peak"));
    }
    cw_summary_free(summary);
    return run->report;
}

static json_t *compare(const char *first, const char *second, GError **error)
{
    struct compared_run a = {0}, b = {0};
    json_t *diff = NULL;
    if (load(first, &a, error) && load(second, &b, error))
        diff = cw_diff(&(struct cw_diff_side){a.report, a.at_peak, a.transfers},
                       &(struct cw_diff_side){b.report, b.at_peak, b.transfers});
    clear_run(&a);
    clear_run(&b);
    return diff;
}

int cw_command_diff(int argc, char **argv)
{
    g_autofree char *json = NULL;
    gboolean allow_incomplete = false;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &json, "Write the changes as JSON", "FILE"},
        {"allow-incomplete", 0, 0, G_OPTION_ARG_NONE, &allow_incomplete,
         "Exit with 0 although part of a run was not seen", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("BEFORE AFTER");
    g_option_context_set_summary(context, "Shows what changed between two runs, by call site.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!cw_parse_options(context, &argc, &argv))
        return CW_EXIT_FAILED;
    if (argc != 3)
        return cw_fail("diff needs the folders of two runs; see `cuwarden diff --help`");

    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) diff =
        !json || cw_may_write(json, NULL, 0, &error) ? compare(argv[1], argv[2], &error) : NULL;
    if (!diff || (json && !cw_write_json(json, diff, &error)))
        return cw_fail("%s", error->message);
    FILE *out = g_strcmp0(json, "-") ? stdout : stderr;
    g_autofree char *here = g_get_current_dir();
    cw_print_diff(&(struct cw_text){out, cw_wants_colour(fileno(out)), here}, diff);
    return cw_flag_at(diff, "complete") || allow_incomplete ? 0 : CW_EXIT_FAILED;
}
