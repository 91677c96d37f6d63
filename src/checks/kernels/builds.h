/* Compiling and loading a twin, and keeping it fit to stand in for its kernel. */
#pragma once

#include "checks/kernels/modules.h"
#include "checks/kernels/twins.h"

void cw_builds_start(void);
/* Both give the twin a reason if they fail. `build` is a place in its `builds`. */
const struct cw_ptx_twin *cw_build_text(struct cw_twin *twin, struct cw_code *code, int build);
void cw_build_first(struct cw_twin *twin);
/* A context takes its modules along, and then there is nothing to unload. */
void cw_builds_drop(struct cw_twin *twin, bool unload);
