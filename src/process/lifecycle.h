/* The start and the end of a watched process. */
#pragma once

#include <stdbool.h>

#include "process/options.h"
#include "shim/shim.h"

/* The preloaded library has opened the core. */
void cw_process_attach(const struct cw_shim *shim);
/* The program has initialised CUDA. */
void cw_process_start(void);

/* What the hooks may know of the process. */
bool cw_process_is_watched(void);
const struct cw_shim *cw_process_shim(void);
const struct cw_options *cw_process_options(void);
void cw_process_set_profiled(bool profiled);
