/* Where did one process's memory go? Live bytes over time, the peak, and what was never freed. */
#pragma once

#include "analyzers/read/replay.h"

struct cw_memory_analysis;

struct cw_memory_analysis *cw_memory_begin(struct cw_replayed_process *process);
void cw_memory_step(struct cw_memory_analysis *analysis, const struct cw_replay_step *step);
/* Whether the filter took a block whose stack ends with these frames. */
bool cw_memory_has_blocks_under(const struct cw_memory_analysis *analysis, const json_t *stack);

/* Frees the analysis. Blocks that are still live are leaks only if `leaks_judged`. */
json_t *cw_memory_end(struct cw_memory_analysis *analysis, bool leaks_judged);
