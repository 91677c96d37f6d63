/* The process's side of the trace. Unless it says otherwise, each needs the model's lock. */
#pragma once

#include "tracepoints/events.h"

/* Loads LTTng, with no lock held. Returns what went wrong, or NULL. */
const char *cw_tracing_start(void);
/* Set once; it needs no lock. NULL if LTTng is not loaded. */
const struct cw_tracer *cw_tracer_loaded(void);

/* The tracer if a session is recording, and otherwise NULL. A session that has just begun is first
 * told of the process and its live blocks. */
const struct cw_tracer *cw_tracer(void);
/* Without the lock: whether the last cw_tracer() found a session. */
bool cw_tracing_is_on(void);

/* Writes a stack, and its modules, unless this session has them. */
void cw_trace_stack(uint32_t id);
/* The same for a range and those around it. */
void cw_trace_range(uint32_t id);

/* Tells how long a call's events took to write. Returns true, once, on giving up on a session
 * that keeps the program waiting. */
bool cw_tracing_took(uint64_t nanoseconds);
/* Writes what has been held back, so that a killed job's trace lacks little. */
void cw_tracing_flush(void);
/* Writes the end marker; nothing is written after it. */
void cw_tracing_end(void);
