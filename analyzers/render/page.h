/* The HTML page: the files of page/, D3, and the answers as JSON that the scripts draw. */
#pragma once

#include <stdio.h>

#include "analyzers/questions/summary.h"

/* From a summary that answered CW_ASK_PAGE, and the JSON report. */
void cw_page_write(FILE *out, const struct cw_summary *summary, const json_t *report);
