/* The latest launches: which blocks each was given, and whether it can still be running. Launches
 * are listed only when a checker subscribes to them. All of this is under the model's lock. */
#pragma once

#include "device/contexts.h"
#include "device/kernels.h"

enum {
    CW_LAUNCHES_KEPT = 4096
};

/* What a finding needs to name a launch, which lasts when the table has dropped that. */
struct cw_launch_ref {
    const struct cw_kernel *kernel;
    uint64_t number; /* counted from 1 */
    uint32_t stack;
    enum cw_call call;
};

struct cw_launch {
    struct cw_launch_ref ref;
    _Atomic struct cw_moment moment; /* 0 until CUDA has taken it */
    uint64_t given[CW_GIVEN_KEPT];
    uint64_t stale;       /* a pointer to a freed block, inside a struct */
    struct cw_run *run;   /* as its call had, and good only during that call */
    unsigned given_count; /* may be more than `given` keeps */
    bool reported;        /* a finding about it would explain a fault */
    bool refused;
    uint16_t overtakers; /* so many later launches, its graph's or other threads', may be ahead of
                            its mark */
    uint32_t thread;
    uint32_t mark;                    /* behind it in its stream, or 0 */
    const struct cw_context *context; /* whose mailbox has that mark */
};

/* The number of the latest launch. Some numbers are skipped. */
extern uint64_t cw_launch_count;

struct cw_launch *cw_launch_add(const struct cw_kernel_call *call, const struct cw_op *op);
/* CUDA has just taken this thread's launch. This one needs no lock. */
void cw_launch_taken(uint64_t number, struct cw_moment moment);
/* NULL if later launches have pushed it out. */
struct cw_launch *cw_launch_at(uint64_t number);
/* The op's next launch after `*number`, which starts at 0. */
struct cw_launch *cw_launch_next(const struct cw_op *op, uint64_t *number);
/* Whether the host has waited for it. */
bool cw_launch_is_finished(uint64_t number);
/* Whether it has, or the launch's mark has arrived. */
bool cw_launch_has_run(uint64_t number);
/* The numbers of those that may not have run, in order and up to a 0. */
const uint64_t *cw_launches_pending(void);
