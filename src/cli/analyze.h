/* What `leaks`, `transfers`, `advice` and `timeline` share: options, reading, and the files. */
#pragma once

#include "analyzers/questions/summary.h"
#include "report/text.h"

struct cw_analyzer {
    const char *description;
    unsigned questions; /* enum cw_question */
    const char *member; /* of the JSON report, for the answer */
    json_t *(*answer)(const struct cw_summary *summary);
    void (*print)(const struct cw_text *text, const json_t *answer, size_t most);
    json_t *(*csv_rows)(json_t *answer);
    const char *const *csv_columns;
};

/* Runs a whole command, and returns its exit status. */
int cw_analyze(const struct cw_analyzer *analyzer, int argc, char **argv);

/* Reads traces and journals. Fails if no process is in the traces, or none that the filter takes.
 */
struct cw_summary *cw_read_runs(const struct cw_request *request, json_t **report, GError **error);

/* Prints the report's notes, and what it lacks. */
void cw_print_caveats(FILE *out, const json_t *report);
