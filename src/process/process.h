/* The state of the watched process, and its life from the first CUDA call to the exit.
 *
 * Lock order: the reporter's lock, then the model's. Neither is held across a call into CUDA. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "model/model.h"
#include "process/forks.h"
#include "process/options.h"
#include "shim/shim.h"

struct cw_step;

/* Checks beyond the model's. Each is called with no lock held, and may give a step its verdict. */
struct cw_extension {
    void (*before)(struct cw_step *steps, size_t count);       /* checked, and not yet forwarded */
    void (*context_lost)(struct cw_step *steps, size_t count); /* answered, and not yet applied */
    void (*after)(struct cw_step *steps, size_t count);
    void (*finish)(void); /* the last moment to report; CUDA may be gone */
};

struct cw_process {
    const struct cw_shim *shim;
    const struct cw_extension *strict; /* NULL at the default level */
    struct cw_options options;
    atomic_bool watching; /* from a successful cuInit to the exit, and never in a forked child */
    bool forked;          /* from a process that was watched */
    atomic_bool profiled; /* the program is recording the device's activity through CUPTI */
    pid_t pid;
    atomic_uint forks;    /* in progress */
    pthread_mutex_t lock; /* over the model and the trace */
    /* One thread's launches into one stream, with nothing else in between, are one point in its
     * order. So after the first they are only counted, with no lock. */
    struct {
        _Atomic uint64_t stream;   /* a digest of its key and the thread, or 0 */
        _Atomic uint64_t launches; /* in all runs so far */
        uint64_t counted;          /* of those, by the model */
    } launch_run;
    struct cw_model model;
};

extern struct cw_process cw_process;

struct cw_thread {
    uint32_t id;
    uint32_t range;        /* not 0 while a range may be open: see cw_current_range */
    enum cw_call named;    /* the runtime call that the driver calls below it are named after */
    struct cw_step *outer; /* the call in progress; calls inside it are only forwarded */
    bool inside;
};

extern _Thread_local struct cw_thread cw_thread;

uint32_t cw_thread_id(void);

/* Ends the run of launches, whose count the model then gets. */
void cw_end_launch_run(void);

static inline void cw_lock(void)
{
    if (atomic_load_explicit(&cw_process.forks, memory_order_relaxed))
        cw_fork_give_way();
    pthread_mutex_lock(&cw_process.lock);
    if (atomic_load_explicit(&cw_process.launch_run.stream, memory_order_relaxed))
        cw_end_launch_run();
}

static inline void cw_unlock(void)
{
    pthread_mutex_unlock(&cw_process.lock);
}

/* Keeps a function out of the stacks that are unwound, each frame of which costs 10 ns. */
#define CW_NO_FRAME inline __attribute__((always_inline))

/* Nanoseconds on CLOCK_MONOTONIC. */
uint64_t cw_now(void);

/* The program has initialised CUDA. */
void cw_process_start(void);

/* For struct cw_core. */
int cw_process_exited(int status);
void cw_process_exited_abruptly(void);
