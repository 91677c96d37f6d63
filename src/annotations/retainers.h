/* Who keeps the memory that makes a cache grow. The call that finds the cache full is seldom the
 * one whose result is kept, so for a while after each rise the cache's own allocations are sampled.
 * Only PyTorch tells of those. */
#pragma once

#include "model/sites.h"

/* An allocation from the cache, or with negative `bytes` a free. No lock may be held. */
void cw_retainers_see(uint64_t address, int64_t bytes);

/* With the model's lock, when a cache's site has gained a block. Updates the site's keeper. */
void cw_retainers_cache_grew(struct cw_site *site);
