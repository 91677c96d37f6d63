/* Every lock of the core. Taking one raises the thread's recursion guard. */
#pragma once

#include <stdbool.h>

/* A thread takes them in this order, which builds with assertions check. */
enum cw_lock_rank {
    CW_LOCK_DEVICE_TIMES, /* the first two alone are held across calls into CUDA */
    CW_LOCK_VERDICTS,     /* on what kernels did */
    CW_LOCK_PTX,
    CW_LOCK_STATUS, /* over the status file's writes, which no call of the program waits for */
    CW_LOCK_REPORTER,
    CW_LOCK_MODEL, /* also over the trace, the device's tables and the checkers' state */
    CW_LOCK_STACKS,
    CW_LOCK_NAMES,         /* texts and ranges, which a forked worker goes on using */
    CW_LOCK_REGISTRATIONS, /* which any free or munmap may look at */
    CW_LOCK_COUNT
};

void cw_acquire(enum cw_lock_rank rank);
void cw_release(enum cw_lock_rank rank);

/* The model's lock. */
void cw_lock(void);
void cw_unlock(void);
/* The same lock, for work that leaves stream order alone. A series of launches stays open. */
void cw_lock_within_series(void);

/* Lets go of the locks that this thread really holds, wherever a signal interrupted it. */
void cw_release_own_locks(void);
/* In a forked child, whose other threads stayed in the parent. */
void cw_reset_locks(void);
