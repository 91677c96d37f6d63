/* The command line of `run`, which CTest's entry point shares. */
#pragma once

#include "cli/outputs.h"
#include "cli/record/relay.h"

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

/* Appends the library's options to the environment's CUWARDEN_OPTIONS. */
void cw_run_options_export(const struct cw_run_options *options, char ***environment);

void cw_run_options_clear(struct cw_run_options *options);
