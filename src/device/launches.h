/* The latest launches: which blocks each was given, and whether it can still be running. */
#pragma once

#include "checks/zones/chunks.h"
#include "device/kernels.h"

enum {
    CW_LAUNCHES_KEPT = 4096,
    CW_GIVEN_KEPT = 4
};

struct cw_launch {
    struct cw_handed is;
    struct cw_moment moment; /* 0 until CUDA has taken it */
    uint64_t given[CW_GIVEN_KEPT];
    unsigned given_count; /* may be more than are kept */
    uint64_t stale;       /* a pointer to a freed block, inside a struct */
    bool reported;        /* one of its arguments is a freed block */
    bool refused;
    uint32_t mark; /* behind it in its stream, or 0 */
    const struct cw_station *station;
};

/* These are under the model's lock. Launch N is at N % CW_LAUNCHES_KEPT. */
extern uint64_t cw_launch_count;
extern struct cw_launch cw_launches[CW_LAUNCHES_KEPT];
bool cw_launch_is_finished(uint64_t number);
/* The launches from `first` to `last` are the lane's latest work. */
void cw_launches_queued(uint64_t first, uint64_t last, int lane);

/* The rest are called with no lock held. */

/* Records a launch that is about to be made, and reports arguments that are freed blocks. It sets
 * `handed->launch`. Returns whether the kernel can reach the host's memory. */
bool cw_launch_begin(struct cw_handed *handed, const struct cw_pointer *pointers, unsigned count);
/* CUDA has answered for the launches from `first` to `last`. */
void cw_launches_end(uint64_t first, uint64_t last, CUstream stream, CUresult status);

/* fault.c: turns the end of the context into a finding about a kernel, if there was one. */
void cw_explain_fault(struct cw_step *steps, size_t count);
/* The same, where the program never made another call. */
void cw_explain_unnoticed_fault(CUresult status);
void cw_launches_context_ended(void);
