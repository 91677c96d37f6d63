/* The host's side of copies and registrations, by what the heap preload has seen. */
#pragma once

#include "model/internal.h"
#include "process/checker.h"

/* These are called with no lock held. The first returns whether `finding` is set. */
bool cw_host_check(const struct cw_resolved *side, struct cw_finding *finding);
void cw_host_before_registering(struct cw_step *step);
void cw_host_after(const struct cw_op *op);
/* The program has asked for the device's pointer to a registered range. */
void cw_host_note_mapped(uint64_t address);

/* These may be called under the model's lock. */
bool cw_host_is_mapped(uint64_t address);
/* Whether a side lies in a pinned block, or in a registered range that is still there and whose end
 * will be seen in time. */
bool cw_host_is_pinned(const struct cw_resolved *side);
/* Under --kernels: whether a block is registered, and on the stack of the thread that did that. */
bool cw_host_is_on_stack(const struct cw_block *block);
/* Has the free of the buffer that holds these bytes told of. */
void cw_host_watch(uint64_t first, uint64_t end);
