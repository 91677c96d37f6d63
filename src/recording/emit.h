/* Turns one call's ops into trace events. All of these need the model's lock. */
#pragma once

#include "model/model.h"
#include "tracepoints/events.h"

struct cw_emitter {
    const struct cw_tracer *tracer; /* NULL if nothing is recording */
    struct cw_event_call call;
    uint64_t end;
    bool call_written;
};

/* `start` and `end` are 0 if the clock was not read. */
void cw_emitter_begin(struct cw_emitter *emitter, const struct cw_op *op, int status,
                      uint64_t start, uint64_t end);
/* The first op is written as the call, and later ones as its parts or nodes. */
void cw_emit(struct cw_emitter *emitter, const struct cw_op *op, const struct cw_effect *effect);
void cw_emit_captured(struct cw_emitter *emitter, const struct cw_op *op);
void cw_emit_ended(struct cw_emitter *emitter, const struct cw_block *block, bool leaked);
/* Returns true if the session has just been given up on. */
bool cw_emitter_end(struct cw_emitter *emitter);
