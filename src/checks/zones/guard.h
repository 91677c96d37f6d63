/* Blocks that end, or start, against an unmapped page. Call these with no lock held. */
#pragma once

#include "checks/zones/chunks.h"

/* Gives a new chunk its memory. False if red zones have to do instead. */
bool cw_guard_place(struct cw_chunk *chunk);
/* Gives the memory back and keeps the addresses, so that a stale pointer faults. */
void cw_guard_unmap(struct cw_chunk *chunk);
void cw_guard_release(struct cw_chunk *chunk);

/* Counts a block of a kind that cannot be guarded, for the notice at the end. */
void cw_guard_pass_over(void);
void cw_guard_finish(void);
