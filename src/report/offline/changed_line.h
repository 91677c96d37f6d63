/* Which of a function's lines has changed between two runs, although they may all have moved. */
#pragma once

#include "report/offline/files.h"

/* `lines` is for one run, and starts as an empty JSON object. */
void cw_lines_add(json_t *lines, json_t *site, uint64_t count, uint64_t bytes);

/* The site that changed the most, as the later run has it unless it is gone. Either may be NULL. */
json_t *cw_changed_line(json_t *before, json_t *after);
