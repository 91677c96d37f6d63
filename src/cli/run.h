/* One run: prepare, record, report. */
#pragma once

#include "cli/run_options.h"

/* Returns the exit status of `cuwarden run`. */
int cw_run(struct cw_run_options *options);
