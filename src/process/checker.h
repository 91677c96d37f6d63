/* How a check beyond the model's own rules subscribes to the program's calls. The checkers are
 * listed in checkers.def. */
#pragma once

#include "model/model.h"
#include "process/pipeline.h"
#include "process/thread.h"

struct cw_graph;
struct cw_graph_change;

struct cw_exit {
    int status;
    bool orderly; /* destructors have run, so what is live was not going to be freed */
};

/* Any function but `start` may be NULL. They are called with no lock held, except where it says so.
 */
struct cw_checker {
    /* Before CUDA starts. Returns the CW_OP_BITs of the ops that it subscribes to, or 0 if the
     * options turn it off. With only CW_OP_BIT(NONE) it is on, and hears of no op. */
    uint32_t (*start)(void);

    /* Around each call whose first op it subscribes to. The model has checked the steps before, and
     * applied them after. For a kernel's launch, see `needs_follow_up`. */
    void (*before)(struct cw_step *steps, size_t count);
    void (*after)(struct cw_step *steps, size_t count);
    /* With the model's lock, for each op that it subscribes to, as soon as that is applied. */
    void (*applied)(struct cw_step *step, const struct cw_effect *effect);
    /* With the model's lock, for a block that ends other than by a free of its own. */
    void (*ended)(const struct cw_block *block, bool leaked);
    /* In place of `before` and `after`, once a tensor has begun or ended, or found no room. */
    void (*tensor)(const struct cw_op *op);

    /* An executable graph has been made or updated; and one is about to be destroyed. */
    void (*graph_changed)(struct cw_graph *graph, const struct cw_graph_change *change);
    void (*graph_ended)(struct cw_graph *graph);

    /* CUDA has answered any call with a status that kills a context. Nothing is applied yet. */
    void (*context_lost)(struct cw_step *steps, size_t count);
    /* CUDA has refused any call for another reason. The model has not judged that yet. */
    void (*refused)(struct cw_step *steps, size_t count);
    /* An allocation found no room. Returns whether it has given memory back to the driver. */
    bool (*release_memory)(void);

    /* A scope that expects `growth` is about to end, and cannot wait for a later verdict. */
    void (*judge_growth)(void);

    /* The last moment to call CUDA. */
    void (*exiting)(void);
    /* The last moment to report. */
    void (*finish)(const struct cw_exit *exit);
};

/* In place of CW_OP_BIT(LAUNCH): the launches that go through the pipeline anyway, as graphs do. */
#define CW_PASSING_LAUNCHES (1U << 31)
#define CW_EVERY_OP (~CW_OP_BIT(NONE) & ~CW_PASSING_LAUNCHES)
#define CW_MOVE_OPS (CW_OP_BIT(COPY) | CW_OP_BIT(FILL) | CW_OP_BIT(USE))

#define CW_CHECKER(name) extern const struct cw_checker cw_##name##_checker;
#include "process/checkers.def"

/* The checkers that are on, each with its CW_OP_BITs. The one after the last is all zero. */
extern struct cw_subscription {
    const struct cw_checker *checker;
    uint32_t kinds;
} cw_subscriptions[];

#define CW_TELL_CHECKERS(event, ...)                                                   \
    do {                                                                               \
        for (const struct cw_subscription *on = cw_subscriptions; on->checker; on++) { \
            if (on->checker->event)                                                    \
                on->checker->event(__VA_ARGS__);                                       \
        }                                                                              \
    } while (0)

void cw_checkers_start(void);
void cw_checkers_before(struct cw_step *steps, size_t count);
void cw_checkers_applied(struct cw_step *step, const struct cw_effect *effect);
void cw_checkers_after(struct cw_step *steps, size_t count);
void cw_checkers_tensor(const struct cw_op *op);

/* Gives a step its verdict, and tells of the finding. */
void cw_convict(struct cw_step *step, struct cw_finding *finding);

/* A checker that changes what the driver does, as red zones do, replaces the driver's function with
 * one of the same signature. The hooks and the model go on seeing the program's own arguments. */
void cw_replace(enum cw_call call, cw_function *replacement);
#define CW_REPLACE(symbol, function) cw_replace(CW_CALL_##symbol, (cw_function *)(function))

/* Inside a replacement: where to pass its call on to. */
#define CW_REAL(function) ((__typeof__(function) *)cw_thread.replaced->real)
