/* New device memory gets a pattern that shows: a NaN, which twins know when they load it. */
#pragma once

#include "checks/zones/chunks.h"

/* With no lock held, before the program has the block. `stream` is a pool block's, or NULL. */
void cw_poison(const struct cw_chunk *chunk, CUstream stream);

/* The program's own numbers equal the pattern now and then. These two, which need the model's lock,
 * tell where it is known to be gone by the time of a launch. */
void cw_poison_overwritten(struct cw_chunk *chunk, const struct cw_span *span);
bool cw_may_be_poison(uint64_t address, uint64_t launch);
