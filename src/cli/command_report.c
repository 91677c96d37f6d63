#include <string.h>

#include "cli/cli.h"
#include "cli/outputs.h"

static int report(struct cw_outputs *outputs, int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new("TRACE...");
    g_option_context_set_summary(
        context, "Shows the findings and the summary of one run, or of many as one.");
    g_option_context_add_group(context, cw_outputs_group(outputs));
    if (!cw_parse_options(context, &argc, &argv) || !cw_outputs_check(outputs))
        return CW_EXIT_FAILED;
    if (argc < 2)
        return cw_fail(
            "report needs the folder that `cuwarden run` wrote; see `cuwarden report --help`");
    FILE *out = stdout;
    for (int i = 0; i < CW_OUTPUT_COUNT; i++)
        out = g_strcmp0(outputs->paths[i], "-") ? out : stderr;
    return cw_outputs_conclude(outputs, (const char *const *)argv + 1, out, CW_TELL_ALL);
}

int cw_command_report(int argc, char **argv)
{
    struct cw_outputs outputs = {0};
    int status = report(&outputs, argc, argv);
    cw_outputs_clear(&outputs);
    return status;
}
