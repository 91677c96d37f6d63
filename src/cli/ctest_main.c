/* cuwarden-ctest: answers to the command line that CTest gives compute-sanitizer, and writes the
 * kind of log that CTest counts defects in. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run.h"
#include "cli/system.h"
#include "report/console.h"
#include "report/formats/formats.h"
#include "report/offline/draft.h"
#include "report/text.h"

struct sanitizer_options {
    char *tool, *leak_check;
};

static void add_sanitizer_flags(GOptionContext *context, struct sanitizer_options *options)
{
    const GOptionEntry entries[] = {{"tool", 0, 0, G_OPTION_ARG_STRING, &options->tool,
                                     "memcheck, or initcheck for the strict checks", "TOOL"},
                                    {"leak-check", 0, 0, G_OPTION_ARG_STRING, &options->leak_check,
                                     "full (default) or no", "LEVEL"},
                                    {0}};
    g_option_context_add_main_entries(context, entries, NULL);
}

static void set(char **option, const char *value)
{
    g_free(*option);
    *option = g_strdup(value);
}

static bool translate(const struct sanitizer_options *asked, struct cw_run_options *options)
{
    if (g_strcmp0(asked->tool, "initcheck") == 0) {
        set(&options->library[CW_OPTION_strict], "1");
    } else if (asked->tool && strcmp(asked->tool, "memcheck") != 0) {
        cw_say("--tool takes memcheck or initcheck, not '%s'", asked->tool);
        return false;
    }
    if (g_strcmp0(asked->leak_check, "no") == 0) {
        cw_run_options_add_severities(options, "leak=off");
    } else if (asked->leak_check && strcmp(asked->leak_check, "full") != 0) {
        cw_say("--leak-check takes full or no, not '%s'", asked->leak_check);
        return false;
    }
    /* A suite has tests without CUDA, and would leave a trace for each of its tests. */
    options->outputs.allow_no_cuda = TRUE;
    if (!options->folder && !options->relay_text)
        set(&options->library[CW_OPTION_trace], "0");
    return true;
}

/* Until the report replaces it, the log says that there is none, not what an earlier run found. */
static bool start_log(struct cw_run_options *options)
{
    g_autofree char *pattern = g_steal_pointer(&options->library[CW_OPTION_log_file]);
    if (!pattern)
        return true;
    char expanded[PATH_MAX], **path = &options->outputs.paths[CW_OUTPUT_ctest];
    cw_log_path(pattern, expanded);
    *path = g_strdup(expanded);
    g_autoptr(GError) error = NULL;
    struct cw_draft draft;
    if (cw_run_may_write(options, path, &error) && !cw_is_stream(*path) &&
        cw_draft_open(&draft, *path, &error)) {
        cw_format_ctest(draft.out, &(struct cw_rendering){0});
        cw_draft_commit(&draft, &error);
    }
    if (error)
        cw_say("%s", error->message);
    return !error;
}

int main(int argc, char **argv)
{
    cw_set_up_process();
    g_set_prgname("cuwarden-ctest");
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("cuwarden-ctest " CUWARDEN_VERSION) < 0;

    g_autoptr(GOptionContext) context = g_option_context_new("PROGRAM [ARGUMENT...]");
    g_option_context_set_summary(
        context,
        "The checker for `ctest -T memcheck`, with MEMORYCHECK_TYPE set to CudaSanitizer.\n"
        "It is `cuwarden run --allow-no-cuda --no-trace`, but --log-file gets the findings "
        "in the form that CTest counts.");
    struct sanitizer_options asked = {0};
    add_sanitizer_flags(context, &asked);
    struct cw_run_options options;
    int status = CW_EXIT_FAILED;
    if (cw_run_options_parse(&options, context, argc, argv) && start_log(&options) &&
        translate(&asked, &options))
        status = cw_run(&options);
    cw_run_options_clear(&options);
    g_free(asked.tool);
    g_free(asked.leak_check);
    return status;
}
