/* What the page's scripts draw, before it is cut to size: see page/data.d.ts. */
#pragma once

#include "analyzers/render/page.h"

json_t *cw_page_data(const struct cw_page *page);

/* Sets `menu`, every process with those that failed first, and `charts` in the same order. */
void cw_page_add_processes(const struct cw_page *page, json_t *data);

/* Such as "exited with status 3", or NULL if the run's program did not fail. The caller frees it.
 */
char *cw_program_failure(const json_t *run);
char *cw_process_failure(const json_t *process);
