/* Findings and totals as terminal text, from their JSON form. */
#pragma once

#include <stdio.h>

#include "report/json.h"

struct cw_text {
    FILE *out;
    bool colour;
    const char *base; /* files below this folder are shown without it; may be NULL */
};

/* Whether the descriptor is a terminal, and the user has not set NO_COLOR. */
bool cw_wants_colour(int descriptor);

/* Writes text from the user's program, with control characters spelled as \xNN. */
void cw_print_plain(FILE *out, const char *text);
/* The part of a path below a folder, or the whole path. */
const char *cw_path_below(const char *path, const char *folder);

/* "cuwarden: LABEL: ", in the colour of an error, a warning or a note. */
void cw_print_label(const struct cw_text *text, const char *label);
void cw_print_note(const struct cw_text *text, const char *note, bool is_gap);
/* "upload(Image&) io.cu:41" */
void cw_print_frame(const struct cw_text *text, const json_t *frame);
void cw_print_stack(const struct cw_text *text, const json_t *stack, const json_t *site);

/* The headline, the stack and the details; then CUDA's status and where to read more. */
void cw_print_finding(const struct cw_text *text, const json_t *finding);
void cw_print_finding_end(const struct cw_text *text, const json_t *finding);

/* "2 errors, 1 warning in 212 calls", and one line each for leaks, peak, transfers and libraries.
 */
void cw_print_counts(const struct cw_text *text, const json_t *summary);
void cw_print_totals(const struct cw_text *text, const json_t *summary);
