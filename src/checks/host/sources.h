/* The pinned sources of asynchronous copies, watched for changes while their copy is pending. Call
 * these with no lock held, except where it says otherwise. */
#pragma once

#include "process/checker.h"

/* The thread's call may make the device write host memory, and the model does not know that yet.
 * Until the call has ended, no change to a source is blamed on the CPU. */
void cw_sources_expect_write(void);
void cw_sources_end_call(void);

/* Looks again at the sources with a byte from `first` up to `end`. */
void cw_sources_compare(uint64_t first, uint64_t end);
void cw_sources_forget(uint64_t first, uint64_t end);

/* With the lock held, for a copy or fill that has just been applied. */
void cw_sources_see_move(struct cw_op *op);
/* With the lock held, for work that cw_order_note_host_work describes. */
void cw_sources_see_opaque(int lane, bool gates);
