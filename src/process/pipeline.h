/* The way of every call: check, the real call, apply, trace.
 *
 *     cw_call_begin(steps, count); status = cw_forward(entry); cw_call_end(steps, count, status);
 *
 * Most calls are one step. The first step stands for the call; any others are its parts or nodes.
 */
#pragma once

#include "model/order.h"
#include "shim/shim.h"

struct cw_step {
    struct cw_op op;
    const void *address_out; /* where CUDA will write the address or the handle */
    const size_t *size_out;  /* and a pitch or a size, for `complete` */
    /* Completes the op once CUDA has answered, with no lock held. */
    void (*complete)(struct cw_step *step);
    int status;
    bool checked_late; /* it needs what the call, or an earlier step of it, brings about */
    bool builds_node;  /* so it is checked at each launch, and now only if CUDA refuses it */
    bool in_context;   /* its block ends with the current context */
    bool must_fail;    /* the driver would have refused it, but for a checker's padding */
    /* A checker's `before` sets this for a kernel's launch whose `applied` or `after` it needs. Any
     * other that CUDA takes may be only counted. */
    bool needs_follow_up;

    /* The pipeline's own. */
    struct {
        enum cw_verdict verdict;
        uint32_t finding, held;
        enum cw_op_kind announced; /* the kind by which checkers heard of the call */
        uint64_t began, start;
        bool prepared, was_inside;
    } state;
};

static inline bool cw_step_is_judged(const struct cw_step *step)
{
    return step->state.verdict == CW_GUILTY || step->state.verdict == CW_EXCUSED;
}

/* One call of the program's, on its way to CUDA. */
struct cw_entry {
    struct cw_binding binding;
    int (*forward)(cw_function *real, const void *arguments);
    void *arguments;
    bool inner; /* it serves whichever call it is made inside of, as a look-up does */
};

/* `steps[0].op.call` names the call. Calls that CUDA makes on its way are only forwarded. */
void cw_call_begin(struct cw_step *steps, size_t count);
int cw_forward(const struct cw_entry *entry);
void cw_call_end(struct cw_step *steps, size_t count, int status);

/* A kernel launch that no checker subscribes to is forwarded first, and then usually only counted.
 * False if it must go through the pipeline after all. */
bool cw_count_launch(uint64_t function, uint64_t stream);

/* Called and left with the lock held, which it lets go of to learn about a new stream. Another
 * thread may take the lane over once the lock is released, so it is looked up for each op. */
int cw_lane_of(struct cw_stream_key stream);

/* Applies an op that is no call of the program's own, such as the runtime finding a symbol. */
void cw_apply_part(const struct cw_op *op);
/* The same for a tensor that begins or ends. */
void cw_apply_tensor(struct cw_step *step);

/* Whether a checker has put a function of its own in the driver's place. */
bool cw_is_replaced(enum cw_call call);
/* Whether any checker wants such ops. If not, a hook may leave out what only checkers read. */
bool cw_is_subscribed(enum cw_op_kind kind);
