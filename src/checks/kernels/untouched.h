/* The poison is gone from a cache's old memory, and does not show in narrow integers. But a block
 * or tensor is also unwritten while no work has been given it, so a twin should not compute with
 * it. */
#pragma once

#include "checks/kernels/verdicts.h"

/* With the lock held. From the next kernel on, the device may know the address of any block that
 * there is now: it could be in an upload, in mapped memory, or in a graph. */
void cw_addresses_may_escape(void);
/* The same, for a call that may write memory by itself, as that of a value does. */
void cw_memory_may_be_written(void);
/* With no lock held, after each launch. `run` is that of a twin, or NULL. */
void cw_untouched_see_launch(struct cw_run *run);
/* For a report of CW_MISS_UNTOUCHED, whose site stands for its pointer. Changes that to the access
 * that was made, or returns false if none was. */
bool cw_untouched_find_access(const struct cw_evidence *evidence, struct cw_miss_report *report);
