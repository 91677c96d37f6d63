/* What twins report: read from the ring, kept until their launch has run, and then judged. Call
 * these with no lock held. They do nothing without --kernels. */
#pragma once

#include "ptx/twin_abi.h"

enum cw_which_misses {
    CW_FINISHED_MISSES,
    CW_ALL_MISSES
};

/* One that the host suspects by itself. */
void cw_misses_add(const struct cw_miss_report *report);
void cw_misses_judge(enum cw_which_misses which);
/* `name` is that of the status if the program has been told of it, and otherwise NULL. */
void cw_misses_judge_at_fault(uint64_t devices, int status, const char *name);
