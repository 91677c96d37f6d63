#include "process/forks.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "process/process.h"
#include "recording/descriptors.h"
#include "recording/tracing.h"

static _Thread_local struct {
    pid_t parent;
    bool holds_locks;
    const struct cw_tracer *tracer;
} fork_state;

/* With the model's lock held no thread is inside a tracepoint, for which the child's exit would
 * wait. A fork from a signal handler that has interrupted cuwarden takes nothing. */
static void before_fork(void)
{
    fork_state.parent = getpid();
    fork_state.holds_locks = !cw_thread.locks;
    if (fork_state.holds_locks) {
        cw_lock();
        cw_acquire(CW_LOCK_NAMES);
        fork_state.tracer = cw_tracer_loaded();
        if (fork_state.tracer)
            fork_state.tracer->before_fork();
        cw_thread.locks = 0; /* so that the calls of the program's own handlers are checked */
    }
    cw_thread.forking = true;
}

static void release_locks(void)
{
    if (!fork_state.holds_locks)
        return;
    fork_state.holds_locks = false;
    if (fork_state.tracer)
        fork_state.tracer->after_fork();
    cw_release(CW_LOCK_NAMES);
    cw_unlock();
}

static void after_fork_in_parent(void)
{
    cw_thread.forking = false;
    release_locks();
}

/* If CUDA had started, the blocks are the parent's and CUDA refuses everything here, so the child
 * only forwards. */
static void after_fork_in_child(void)
{
    if (!cw_thread.forking)
        return;
    int saved_errno = errno;
    cw_thread.forking = false;
    cw_thread.id = 0;
    release_locks();
    cw_reset_locks();
    if (cw_process.pid) {
        cw_process.watching = false;
        cw_process.forked = true;
        cw_process.pid = getpid();
        cw_descriptors_after_fork();
    }
    errno = saved_errno;
}

void cw_fork_give_way(void)
{
    if (getpid() != fork_state.parent)
        after_fork_in_child();
    else
        release_locks();
}

void cw_forks_register(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
