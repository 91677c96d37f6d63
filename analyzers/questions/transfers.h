/* What was copied, from where in the code, and how fast? One analysis serves all processes. */
#pragma once

#include "analyzers/read/replay.h"

struct cw_transfers;

struct cw_transfers *cw_transfers_new(void);
/* For an analysis of one process, before its first step: each call site also gets `spans`. */
void cw_transfers_keep_spans(struct cw_transfers *transfers);
void cw_transfers_step(struct cw_transfers *transfers, struct cw_replayed_process *process,
                       const struct cw_replay_step *step);
void cw_transfers_end_process(struct cw_transfers *transfers,
                              const struct cw_replayed_process *process);

/* Frees the analysis. */
json_t *cw_transfers_finish(struct cw_transfers *transfers);
