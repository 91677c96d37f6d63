/* Which processes a job ended on purpose, as a pool ends its workers. */
#pragma once

#include "report/offline/files.h"

/* Sets "terminated" in the journal of each process that the run's signal log names. */
void cw_terminations_mark(json_t *journals, const char *run_folder);
