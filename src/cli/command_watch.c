#include <unistd.h>

#include "analyzers/render/watch.h"
#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/load_report.h"

enum {
    LEAST_INTERVAL_NANOSECONDS = 50000000,
    SHORT_RUN_CALLS = 1000000
};

/* A run that has just begun has no process yet; a lone library has no run. */
static bool is_running(const json_t *report)
{
    bool running = false;
    CW_EACH (run, json_object_get(report, "runs"))
        running |= cw_text_is(run, "state", "running");
    CW_EACH (process, json_object_get(report, "processes"))
        running |= cw_text_is(process, "ending", "running");
    return running;
}

/* A killed process's last second is only in the trace. Of a long run that is a small part, and not
 * worth reading all of it. */
static json_t *load(const char *const *paths, GError **error)
{
    json_t *report = cw_report_load(paths, NULL, NULL, error);
    const json_t *totals = json_object_get(report, "summary");
    bool killed = false;
    CW_EACH (process, json_object_get(report, "processes"))
        killed |=
            cw_text_is(process, "ending", "cut-off") || cw_text_is(process, "ending", "terminated");
    if (!killed || is_running(report) ||
        cw_number_at(totals, "calls") + cw_number_at(totals, "kernels") > SHORT_RUN_CALLS)
        return report;
    struct cw_summary *summary = cw_summarize(&(struct cw_request){.paths = paths}, NULL);
    json_t *whole = summary ? cw_load_report(paths, summary, NULL, NULL) : NULL;
    cw_summary_free(summary);
    if (whole)
        json_decref(report);
    return whole ? whole : report;
}

static int watch(const char *const *paths, struct cw_watch *view, uint64_t interval, bool once)
{
    for (;; g_usleep(interval / 1000)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) report = load(paths, &error);
        if (!report)
            return cw_fail("%s", error->message);
        bool running = is_running(report);
        cw_watch_show(view, report, running);
        if (fflush(stdout) != 0)
            return cw_fail("cannot write to stdout: %s", g_strerror(errno));
        if (once || !running)
            return 0;
    }
}

int cw_command_watch(int argc, char **argv)
{
    g_autofree char *interval_text = NULL;
    gboolean once = false;
    int top = 8;
    const GOptionEntry entries[] = {
        {"interval", 0, 0, G_OPTION_ARG_STRING, &interval_text, "How often to look (default: 1s)",
         "TIME"},
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Look once, and exit", NULL},
        {"top", 0, 0, G_OPTION_ARG_INT, &top, "Show this many call sites (default: 8)", "N"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("TRACE...");
    g_option_context_set_summary(
        context, "Shows a running program's memory, transfers and findings, until it ends.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!cw_parse_options(context, &argc, &argv))
        return CW_EXIT_FAILED;
    if (argc < 2)
        return cw_fail(
            "name the folder that `cuwarden run` is writing; see `cuwarden watch --help`");
    uint64_t interval;
    g_autoptr(GError) error = NULL;
    if (!cw_parse_time("--interval", interval_text ? interval_text : "1s", &interval, &error))
        return cw_fail("%s", error->message);
    if (interval < LEAST_INTERVAL_NANOSECONDS)
        return cw_fail("--interval must be 50ms or more");
    if (top < 1)
        return cw_fail("--top takes a number from 1, not %d", top);

    g_autofree char *here = g_get_current_dir();
    const char *terminal = g_getenv("TERM");
    struct cw_watch view = {.text = {stdout, cw_wants_colour(STDOUT_FILENO), here},
                            .redraws = !once && isatty(STDOUT_FILENO) && terminal &&
                                       !g_str_equal(terminal, "dumb"),
                            .most = (size_t)top};
    int status = watch((const char *const *)argv + 1, &view, interval, once);
    cw_watch_clear(&view);
    return status;
}
