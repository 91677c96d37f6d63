/* New device memory gets a pattern that shows: a NaN, which twins know when they load it. */
#pragma once

#include "checks/zones/chunks.h"

/* With no lock held, before the program has the block. `stream` is a pool block's, or NULL. */
void cw_poison(const struct cw_chunk *chunk, CUstream stream);
