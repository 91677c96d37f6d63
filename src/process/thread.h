/* What cuwarden keeps for each of the program's threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/calls.h"

struct cw_step;

struct cw_thread {
    struct cw_step *outer; /* the first step of the call in progress */
    uint32_t id;
    uint32_t range;     /* not 0 while a range may be open: see cw_current_range */
    enum cw_call named; /* the runtime call that the driver calls below it are named after */
    bool inside;        /* a hooked call is in progress */
    bool forking;
    bool lists_kernels; /* a checker wants the arguments in the graph that it has just made */
    bool runs_backward; /* it is one of autograd's, which work for the thread that called them */
    uint16_t locks;     /* a bit for each rank that it holds, or is about to */
};

extern _Thread_local struct cw_thread cw_thread;

uint32_t cw_thread_id(void);

/* The recursion guard. CUDA calls itself, and a signal handler or an allocator can call anything at
 * any time; what arrives while the thread is inside cuwarden is only forwarded. */
static inline bool cw_is_reentered(void)
{
    return cw_thread.inside || cw_thread.locks;
}
