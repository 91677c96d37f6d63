/* Finds what a kernel may conflict with in other streams. With one stream there is nothing to look
 * through. Call these with the lock held, for an op that has just been applied. */
#pragma once

#include "checks/kernels/conflicts.h"

void cw_races_see_launch(const struct cw_op *op, struct cw_run *run);
/* Any other op. */
void cw_races_see(struct cw_op *op);
/* Work that could tell another stream, or the host, how far its own has come. */
void cw_races_see_signal(void);
