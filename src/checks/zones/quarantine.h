/* Freed chunks, held back so that their addresses get no new owner. Call these with no lock held.
 */
#pragma once

#include "checks/zones/chunks.h"

/* The driver waits for a context when it takes back any but a pool's memory. So such a chunk leaves
 * only in a call that waits for that context anyway, or when memory has run out. */
enum cw_held {
    CW_ALL_HELD,
    CW_HELD_IN_POOLS
};

/* Makes room for a chunk and takes it in. `waited` is the context whose context the call has waited
 * for, or NULL. With `insist`, the chunk goes in even if there is no room. */
bool cw_quarantine_hold(struct cw_chunk *chunk, const struct cw_context *waited, bool insist);
/* Returns whether anything was given back. */
bool cw_quarantine_empty(enum cw_held which);
/* With the lock held. */
void cw_quarantine_forget(struct cw_chunk *chunk);
uint64_t cw_quarantine_bytes_on(int device);

/* Gives the driver a chunk that has been removed from the table, and disposes of it. */
void cw_give_back(struct cw_chunk *chunk);
/* The same, when the driver has its memory already. */
void cw_chunk_end(struct cw_chunk *chunk);
