/* Red zones that are not as they were painted, and the findings about them. */
#pragma once

#include "checks/zones/chunks.h"

struct cw_damage;

/* With the lock held. Returns whether the zones are damaged, and the first time adds to `found`.
 * `sole`, unless it is NULL, is the one launch that can have done it. */
bool cw_damage_find(struct cw_chunk *chunk, const unsigned char *before, const unsigned char *after,
                    const struct cw_launch_ref *sole, struct cw_damage **found);
/* With no lock held. Frees the list. */
void cw_damage_report(struct cw_damage *found);
