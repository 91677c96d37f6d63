/* Writes events as they pass, in the Trace Event JSON that Perfetto opens. */
#pragma once

#include "analyzers/replay.h"

struct cw_timeline;
struct cw_timeline_process;

struct cw_timeline *cw_timeline_new(FILE *out);
void cw_timeline_finish(struct cw_timeline *timeline);

struct cw_timeline_process *cw_timeline_begin(struct cw_timeline *timeline,
                                              struct cw_process *process);
void cw_timeline_step(struct cw_timeline_process *tracks, const struct cw_step *step);
void cw_timeline_end(struct cw_timeline_process *tracks);
