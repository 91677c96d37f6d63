/* Picks the command. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

struct command {
    const char *name, *summary;
    int (*function)(int argc, char **argv);
};

static const struct command commands[] = {
#define CW_COMMAND(name, summary) {#name, summary, cw_command_##name},
#include "cli/commands.def"
    {0}};

static void print_help(void)
{
    puts("Usage: cuwarden COMMAND [OPTION...]\n\n"
         "Checks and traces the memory calls of a CUDA program. Start with\n\n"
         "  cuwarden run -- ./your-program\n\n"
         "Commands:");
    for (const struct command *command = commands; command->name; command++)
        printf("  %-10s %s\n", command->name, command->summary);
    puts("\n`cuwarden COMMAND --help` lists a command's options; `cuwarden --version` gives the "
         "version.");
}

/* Otherwise `cuwarden leaks TRACE > FILE` would succeed on a full disk. */
static int check_output(int status)
{
    errno = 0;
    if (status == CW_EXIT_FAILED || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    cw_say("cannot write to stdout: %s", errno ? g_strerror(errno) : "some of the output was lost");
    return status ? status : CW_EXIT_FAILED;
}

static int dispatch(int argc, char **argv)
{
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(command->name, argv[0]) == 0) {
            g_autofree char *name = g_strconcat("cuwarden ", command->name, NULL);
            g_set_prgname(name);
            return check_output(command->function(argc, argv));
        }
    }
    if (argv[0][0] == '-')
        return cw_fail("unknown option %s; see `cuwarden --help`", argv[0]);
    if (strchr(argv[0], '/'))
        return cw_fail("unknown command %s; to check it, use `cuwarden run -- %s`", argv[0],
                       argv[0]);
    return cw_fail("unknown command %s; see `cuwarden --help`", argv[0]);
}

int main(int argc, char **argv)
{
    cw_set_up_process();

    if (argc < 2)
        return cw_fail("no command given; see `cuwarden --help`");
    if (strcmp(argv[1], "--version") == 0) {
        puts("cuwarden " CUWARDEN_VERSION);
        return 0;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return dispatch(2, (char *[]){argv[2], "--help", NULL});
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help();
        return 0;
    }
    return dispatch(argc - 1, argv + 1);
}
