/* Freed heap blocks are held back for a while, since only then is a use of one certain to be stale.
 */
#pragma once

#include "shim/heap_shadow.h"

/* Takes a block that the program has freed. It, or an older one, goes to `release`. */
void cw_heap_hold(struct cw_shadow_block *block, void (*release)(void *));
/* Returns whether anything was held. */
bool cw_heap_release_all(void (*release)(void *));
