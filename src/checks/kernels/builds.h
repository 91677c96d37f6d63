/* Compiling and loading a twin, and keeping it fit to stand in for its kernel. */
#pragma once

#include "checks/kernels/modules.h"
#include "checks/kernels/twins.h"

void cw_builds_start(void);
/* Whether to hold the twin to its kernel's registers for such a launch. `shape` is NULL before any.
 */
bool cw_prefers_cap(const struct cw_twin *twin, const struct cw_grid *shape);
/* Both give the twin a reason if they fail. */
const struct cw_ptx_twin *cw_build_text(struct cw_twin *twin, struct cw_code *code, bool capped);
void cw_build_first(struct cw_twin *twin);
/* A context takes its modules along, and then there is nothing to unload. */
void cw_builds_drop(struct cw_twin *twin, bool unload);
