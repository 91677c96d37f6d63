/* One process's copies, fills and NVTX ranges as bars on lanes, and its copies by call site and
 * time. Past a limit, neighbours merge. */
#pragma once

#include "analyzers/read/replay.h"

struct cw_lanes;

struct cw_lanes *cw_lanes_begin(struct cw_replayed_process *process);
void cw_lanes_step(struct cw_lanes *lanes, const struct cw_replay_step *step);

/* Frees the analysis. */
json_t *cw_lanes_end(struct cw_lanes *lanes);

/* Such as "device 0, stream 0x5a3f10". The caller frees it. */
char *cw_stream_name(const struct cw_traced_move *move);

/* Equal for the moves of one stream. */
uint64_t cw_lane_key(const struct cw_traced_move *move);
