/* The program's executable and libraries. Call these with no lock held. */
#pragma once

#include <stdbool.h>

#include "model/stack.h"

/* NULL for code that belongs to no file. The result lasts as long as the process. */
const struct cw_module *cw_module_at(uint64_t address);
/* Returns whether any module that was handed out has been unloaded since the last call. */
bool cw_modules_retire_unloaded(void);

/* Whether the loader will run its destructors after cuwarden's own. */
bool cw_module_came_later(const struct cw_module *module);

void cw_module_has_static_runtime(uint64_t address);
/* Whether it has destructor functions, which run when its static runtime has shut down and tells
 * nobody of the calls that it refuses. */
bool cw_module_frees_unseen(const struct cw_module *module);
