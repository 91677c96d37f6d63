/* Which changes would save the most? Joins the waste of all processes by call site, and ranks it.
 */
#pragma once

#include "analyzers/questions/waste.h"

/* All zero is advice about nothing. */
struct cw_advice {
    json_t *items;                    /* by kind, call and site */
    uint64_t nanoseconds, peak_bytes; /* summed over the processes */
    uint64_t processes;
};

struct cw_waste_watch *cw_advice_begin(struct cw_replayed_process *process, bool kernels_run);
void cw_advice_step(struct cw_waste_watch *watch, const struct cw_replay_step *step);

/* Frees the watch. `kernels` is as for cw_finish_blocks. */
void cw_advice_end(struct cw_advice *advice, struct cw_waste_watch *watch, const uint64_t *kernels);

/* The ranked list. It leaves `advice` empty. */
json_t *cw_advice_finish(struct cw_advice *advice);
