/* One check of one chunk's zones: the device copies them to a readback buffer, and the host looks
 * at that. */
#pragma once

#include "checks/zones/damage.h"

struct cw_check_job {
    struct cw_chunk *chunk;
    struct cw_context *context;
    struct cw_readback *readback;
    uint32_t ticket;
    bool aside, failed;
    uint64_t clears[CW_SUSPECTS_MAX]; /* the launches that a clean result acquits */
    struct cw_launch_ref sole; /* the only launch since the check before, if `launch` is set */
    struct cw_check_job *prev, *next;
};

/* With the lock held. NULL if every readback buffer is in use. `aside` is for cuwarden's own
 * stream. */
struct cw_check_job *cw_check_claim(struct cw_context *context, struct cw_chunk *chunk, bool aside);
/* With no lock held, in the job's context. */
void cw_check_send(struct cw_check_job *job, CUstream stream);

/* With no lock held. Reports what has arrived, and gives checks on cuwarden's own stream up to
 * `patience` nanoseconds to do so. */
void cw_checks_collect(struct cw_context *context, uint64_t patience);
void cw_checks_abandon(struct cw_context *context);

/* With the lock held: the host looks at a pinned block itself. */
void cw_check_on_host(struct cw_chunk *chunk, struct cw_damage **found);
