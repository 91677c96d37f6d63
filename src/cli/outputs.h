/* The options that `run` and `report` share: which files to write, and what lets a run pass. */
#pragma once

#include "report/offline/report.h"

enum cw_output {
#define CW_FORMAT(name, ...) CW_OUTPUT_##name,
#include "cli/formats.def"
    CW_OUTPUT_COUNT
};

/* All zero before parsing. Strings are NULL where not given, and belong to GLib's allocator. */
struct cw_outputs {
    char *paths[CW_OUTPUT_COUNT]; /* `run` may give each rank its own, before cw_outputs_check */
    char *suppressions, *owners;  /* `run` passes these two and `severity` on to the processes */
    char *severity;               /* set by cw_outputs_check: all of `severities`, with commas */
    gboolean allow_no_cuda, allow_incomplete, github;
    char **severities, **budgets;
    char *baseline, *fail_on, *error_exitcode, *source_root;

    struct cw_policy policy;
    int failure_status;
    json_t *failed_budgets; /* set by cw_outputs_conclude: a sentence for each */
};

/* For g_option_context_add_group. It has --json and --allow-no-cuda too. */
GOptionGroup *cw_outputs_group(struct cw_outputs *outputs);

/* Reads the policy's files and checks that the outputs can be written; says why if not. */
bool cw_outputs_check(struct cw_outputs *outputs);

/* The last of those checks, for one of `paths` or a further file. */
bool cw_outputs_may_write(const struct cw_outputs *outputs, char *const *path, GError **error);

enum cw_telling {
    CW_TELL_ALL,     /* `report`: every finding in full */
    CW_TELL_CLOSING, /* `run`: in full only what its processes did not print on this stderr */
    CW_TELL_BRIEFLY  /* `run` with a log file: a line for each finding */
};

/* Reads the folders (the list ends with NULL), prints to `out` unless it is NULL, and writes the
 * files. Returns 0, 1 (or --error-exitcode) or 125; the program's own status is not considered. */
int cw_outputs_conclude(struct cw_outputs *outputs, const char *const *folders, FILE *out,
                        enum cw_telling telling);

void cw_outputs_clear(struct cw_outputs *outputs);
