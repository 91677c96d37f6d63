/* The command line of `run`, which CTest's entry point shares. */
#pragma once

#include "cli/outputs.h"
#include "cli/record/relay.h"
#include "process/options.h"

enum cw_library_option {
#define CW_OPTION(name, type, fallback, meaning) CW_OPTION_##name,
#include "process/options.def"
    CW_OPTION_COUNT
};

struct cw_run_options {
    char **command; /* points into argv */
    char *folder;   /* NULL for the default */
    gboolean no_gpu;
    double children_seconds;
    uint64_t trace_limit;
    char *relay_text;
    struct cw_relay relay;
    /* What the flags set in CUWARDEN_OPTIONS; NULL leaves the user's own value. */
    char *library[CW_OPTION_COUNT];
    struct cw_outputs outputs;
};

/* Adds `run`'s options to the context and parses. Says why and returns false on a mistake.
 * Either way, end with cw_run_options_clear. */
bool cw_run_options_parse(struct cw_run_options *options, GOptionContext *context, int argc,
                          char **argv);

/* Takes over the files and severities of the user's CUWARDEN_OPTIONS where no flag gives them, so
 * that the report applies the same as the processes. */
void cw_run_options_inherit(struct cw_run_options *options, const struct cw_options *users);

/* Adds `rule=level,...`, which gives way to --severity. */
void cw_run_options_add_severities(struct cw_run_options *options, const char *list);

/* As cw_outputs_may_write, and it also spares the program, its arguments and its stdin. */
bool cw_run_may_write(const struct cw_run_options *options, char *const *path, GError **error);

/* Appends the library's options to the environment's CUWARDEN_OPTIONS. */
void cw_run_options_export(const struct cw_run_options *options, char ***environment);

void cw_run_options_clear(struct cw_run_options *options);
