/* The pinned sources of asynchronous copies, watched for changes while their copy is pending. */
#pragma once

#include "checks/zones/replacements.h"

/* These three are called with no lock held. */
/* A move is in its stream. `watchable` is false for one of several that a call makes. */
void cw_sources_after_move(struct cw_op *op, bool watchable);
/* Looks again at the sources with a byte from `first` up to `end`. */
void cw_sources_compare(uint64_t first, uint64_t end);
void cw_sources_forget(uint64_t first, uint64_t end);

/* With the lock held. The lane's latest work may write host memory, or wait for the CPU to. */
void cw_sources_look_away(int lane);
