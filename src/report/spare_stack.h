/* For work that needs more stack than a program's thread or fiber may have left. */
#pragma once

#include <stdbool.h>

/* Calls `work` on a stack of its own, in this thread. Signals wait meanwhile, since a handler may
 * expect the thread's usual stack. False, and no call, if there is no memory for it. */
bool cw_on_spare_stack(void (*work)(void *), void *data);
