/* What red zones and the quarantine add to each pool, which its counters must not show. */
#pragma once

#include "checks/zones/chunks.h"

void cw_pools_note_unpadded(void);
/* A pool gives its spare memory back when the host waits for the device. */
void cw_pools_note_wait(void);

/* Learns a new chunk's pool. False if its memory is the host's, which has no zones: a copy between
 * two places on the host makes the host wait. */
bool cw_pool_admit(struct cw_chunk *chunk);
/* The program has freed it. Nothing happens for a chunk of no pool. */
void cw_pool_count_free(struct cw_chunk *chunk);
/* With the lock held: the driver has it back. */
void cw_pool_dismiss(struct cw_chunk *chunk);
