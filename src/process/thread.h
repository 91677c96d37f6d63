/* What cuwarden keeps for each of the program's threads. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/order.h"
#include "shim/shim.h"

struct cw_step;

struct cw_thread_state {
    struct cw_step *outer;             /* the first step of the call in progress */
    const struct cw_binding *replaced; /* inside a replacement: the call that it has taken */
    struct cw_moment series_moment;    /* of its latest series of counted launches */
    uint64_t requested_bytes;          /* from PyTorch's cache, until that reports the tensor */
    uint32_t id;
    uint32_t range;     /* not 0 while a range may be open: see cw_current_range */
    enum cw_call named; /* the runtime call that the driver calls below it are named after */
    bool inside;        /* a hooked call is in progress */
    bool forking;
    bool lists_kernels; /* a checker wants the arguments in the graph that it has just made */
    bool runs_backward; /* it is one of autograd's, which work for the thread that called them */
    uint16_t locks;     /* a bit for each rank that it holds, or is about to */
};

_Static_assert(sizeof(struct cw_thread_state) <= sizeof((struct cw_shim_thread){0}.for_core),
               "the shim has room for it");

/* Set before anything else of the core runs, but for its constructor and destructor. */
extern _Atomic ptrdiff_t cw_thread_offset;

static inline struct cw_shim_thread *cw_shim_thread(void)
{
    return (struct cw_shim_thread *)((char *)__builtin_thread_pointer() +
                                     atomic_load_explicit(&cw_thread_offset, memory_order_relaxed));
}

#define cw_thread (*(struct cw_thread_state *)cw_shim_thread()->for_core)

uint32_t cw_thread_id(void);

/* The recursion guard. CUDA calls itself, and a signal handler or an allocator can call anything at
 * any time; what arrives while the thread is inside cuwarden is only forwarded. */
static inline bool cw_is_reentered(void)
{
    return cw_thread.inside || cw_thread.locks;
}
