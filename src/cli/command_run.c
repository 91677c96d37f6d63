#include "cli/cli.h"
#include "cli/run.h"

int cw_command_run(int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new("[--] PROGRAM [ARGUMENT...]");
    g_option_context_set_summary(
        context, "Runs a program and its children, checks and records their CUDA memory calls, and "
                 "reports.\nExits with the program's status if that is not 0; otherwise with 1 "
                 "after an error, or with 125 if\nthe run proves nothing.");
    struct cw_run_options options;
    int status =
        cw_run_options_parse(&options, context, argc, argv) ? cw_run(&options) : CW_EXIT_FAILED;
    cw_run_options_clear(&options);
    return status;
}
