/* Which bytes of a device block nothing can have written yet. These need the model's lock.
 *
 * A kernel can find any block through a pointer in other memory. So once one may have run in a
 * block's lifetime, all of the block counts as written. */
#pragma once

#include "checks/zones/chunks.h"

void cw_unwritten_begin(struct cw_chunk *chunk);
void cw_unwritten_write(struct cw_chunk *chunk, const struct cw_span *span);
/* Something that cannot be followed may write it, or may write any block. */
void cw_unwritten_forgive(struct cw_chunk *chunk);
void cw_unwritten_forgive_all(void);

/* Returns whether `finding` is set. */
bool cw_unwritten_read(struct cw_chunk *chunk, const struct cw_span *span,
                       struct cw_finding *finding);
