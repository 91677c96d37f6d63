/* Who keeps the memory that makes a cache grow. The call that finds the cache full is seldom the
 * one whose result is kept, so for a while after each rise the cache's own allocations are sampled.
 * Only PyTorch tells of those. */
#pragma once

#include <stdint.h>

/* An allocation from the cache, or with negative `bytes` a free. No lock may be held. */
void cw_retainers_see(uint64_t address, int64_t bytes);
