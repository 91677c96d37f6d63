#include "process/forks.h"

#include <errno.h>
#include <unistd.h>

#include "process/process.h"
#include "recording/descriptors.h"
#include "recording/tracing.h"

static pthread_mutex_t names = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool forking, holds_model, holds_names;

void cw_lock_names(void)
{
    if (!holds_names)
        pthread_mutex_lock(&names);
}

void cw_unlock_names(void)
{
    if (!holds_names)
        pthread_mutex_unlock(&names);
}

static void hold_names(void)
{
    cw_lock_names();
    holds_names = true;
}

static void release_names(void)
{
    holds_names = false;
    cw_unlock_names();
}

/* Ranges are pushed before CUDA starts, too. */
__attribute__((constructor)) static void guard_names(void)
{
    pthread_atfork(hold_names, release_names, release_names);
}

/* With the lock held no thread is inside a tracepoint, for which the child's exit would wait. */
static void before_fork(void)
{
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer_loaded();
    if (tracer)
        tracer->before_fork();
    forking = holds_model = true;
    cw_process.forks++;
}

static void release_model(void)
{
    if (!holds_model)
        return;
    holds_model = false;
    const struct cw_tracer *tracer = cw_tracer_loaded();
    if (tracer)
        tracer->after_fork();
    cw_unlock();
}

static void after_fork_in_parent(void)
{
    forking = false;
    cw_process.forks--;
    release_model();
}

/* The blocks are the parent's, and CUDA refuses everything here, so the child only forwards. */
static void after_fork_in_child(void)
{
    if (!forking)
        return;
    int saved_errno = errno;
    forking = false;
    cw_process.forks = 0;
    cw_process.watching = false;
    cw_process.forked = true;
    cw_process.pid = getpid();
    if (holds_model)
        release_model();
    else
        pthread_mutex_init(&cw_process.lock, NULL); /* its holder may have stayed in the parent */
    cw_descriptors_after_fork();
    errno = saved_errno;
}

void cw_fork_give_way(void)
{
    if (forking && getpid() != cw_process.pid)
        after_fork_in_child();
    else
        release_model();
}

void cw_forks_start(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
