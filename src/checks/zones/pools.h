/* What red zones and the quarantine add to each pool, which its counters must not show. */
#pragma once

#include "checks/zones/chunks.h"

/* Zones and the quarantine cost many times what a pool's own calls do. So the first blocks all get
 * them, and later ones as far as a budget allows. Returns whether the next block does. */
bool cw_pool_can_afford(void);
/* A pool block's allocation or free, begun at `start`, is done. */
void cw_pool_charge(uint64_t start);
void cw_pools_finish(void);

/* Learns a new chunk's pool. False if its memory is the host's, which has no zones: a copy between
 * two places on the host makes the host wait. */
bool cw_pool_admit(struct cw_chunk *chunk);
/* The program has freed it. Nothing happens for a chunk of no pool. */
void cw_pool_count_free(struct cw_chunk *chunk);
/* With the lock held: the driver has it back. */
void cw_pool_dismiss(struct cw_chunk *chunk);
