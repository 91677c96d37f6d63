/* The pageable sources of batched copies. Unlike other copies, a batch reads them only when the
 * stream gets to it. Call these with no lock held. */
#pragma once

#include "process/checker.h"

void cw_batch_after(struct cw_step *steps, size_t count);
/* The program is about to free or unmap these bytes. */
void cw_batch_see_release(uint64_t first, uint64_t bytes, bool unmaps);
