/* The way of every memory call: check, the real call, apply, trace.
 *
 *     cw_call_begin(steps, count); status = real(...); cw_call_end(steps, count, status);
 *
 * Most calls are one step. The first step stands for the call; any others are its parts or nodes.
 */
#pragma once

#include "model/model.h"
#include "tracepoints/events.h"

struct cw_step {
    struct cw_op op;

    const void *address_out; /* where CUDA will write the address or the handle */
    const size_t *size_out;  /* and a pitch or a size, for `complete` */
    /* Completes the op once CUDA has answered, with no lock held. */
    void (*complete)(struct cw_step *step);
    int status;

    bool checked_late;      /* it needs what the call, or an earlier step of it, brings about */
    bool builds_node;       /* so it is checked at each launch, and now only if CUDA refuses it */
    uint64_t beside;        /* a bit for each earlier item that nothing orders it against */
    bool in_context;        /* its block ends with the current context */
    uint64_t kernels;       /* how many it launches */
    uint64_t record, await; /* events that it records after its work, or waits for before */

    /* The pipeline's own. */
    struct {
        enum cw_verdict verdict;
        uint32_t finding, held;
        uint64_t began, start;
        bool watched;
    } state;
};

static inline bool cw_step_is_judged(const struct cw_step *step)
{
    return step->state.verdict == CW_GUILTY || step->state.verdict == CW_EXCUSED;
}

/* `steps[0].op.call` names the call. Calls that CUDA makes on its way are only forwarded. */
void cw_call_begin(struct cw_step *steps, size_t count);
void cw_call_end(struct cw_step *steps, size_t count, int status);

/* Applies an op that is no call of the program's own, such as the runtime finding a symbol. */
void cw_apply_part(struct cw_op *op);

/* Takes the model's lock and returns the lane of a stream that CUDA has just accepted. */
int cw_lock_lane(uint64_t stream);
struct cw_stream_key cw_stream_key(uint64_t stream);
