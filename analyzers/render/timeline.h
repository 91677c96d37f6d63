/* Writes events as they pass, in the Trace Event JSON that Perfetto opens. */
#pragma once

#include <stdio.h>

#include "analyzers/read/replay.h"

/* An observer for a request, which cw_timeline_close ends. */
struct cw_replay_observer cw_timeline_open(FILE *out);
void cw_timeline_close(const struct cw_replay_observer *observer);
