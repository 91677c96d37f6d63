/* What every command shares: its signature, the exit statuses, messages and option parsing. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    CW_EXIT_FINDINGS = 1,
    CW_EXIT_FAILED = 125, /* cuwarden itself failed, or was given bad input */
    CW_EXIT_CANNOT_EXECUTE = 126,
    CW_EXIT_NOT_FOUND = 127,
    CW_EXIT_SIGNAL = 128 /* plus the signal's number */
};

/* argv[0] is the command's name. Each returns the exit status. */
#define CW_COMMAND(name, summary) int cw_command_##name(int argc, char **argv);
#include "cli/commands.def"

/* The first thing that each main does. */
void cw_set_up_process(void);

/* Prints "cuwarden: TEXT" on stderr as one line, with control characters escaped. */
G_GNUC_PRINTF(1, 2) void cw_say(const char *format, ...);

/* The same, and returns CW_EXIT_FAILED: `return cw_fail("cannot read %s", path);` */
G_GNUC_PRINTF(1, 2) int cw_fail(const char *format, ...);

/* Parses a command's options and leaves its name and operands in argv, without any `--`.
 * It prints --help and exits if asked to; on a mistake it says so and returns false. */
bool cw_parse_options(GOptionContext *context, int *argc, char ***argv);
