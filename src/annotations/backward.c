/* Which line of the script a backward pass works for. Autograd runs it on threads of its own. */
#include <errno.h>

#include "annotations/pytorch.h"
#include "annotations/tensors.h"
#include "process/process.h"
#include "stacks/stacks.h"

/* Under the model's lock. An exception passes the end by, so a thread counts until its next pass.
 */
static unsigned waiting_threads;
static _Thread_local bool is_waiting;

void cw_backward_thread_starts(void)
{
    cw_thread.runs_backward = true;
}

/* A pass inside a pass, as checkpointing makes, is part of the outer one. */
void cw_backward_begins(void)
{
    if (cw_thread.runs_backward || !cw_tensors_are_followed())
        return;
    int saved_errno = errno;
    uint32_t stack = cw_stack_capture_script(SIZE_MAX);
    cw_lock();
    cw_process.model.progress.passes++;
    waiting_threads += !is_waiting;
    is_waiting = true;
    /* With two different callers at once, there is no telling whose a tensor is. */
    cw_backward_caller = waiting_threads == 1 || cw_backward_caller == stack ? stack : 0;
    cw_unlock();
    errno = saved_errno;
}

void cw_backward_ends(void)
{
    if (!is_waiting || !cw_tensors_are_followed())
        return;
    cw_lock();
    is_waiting = false;
    if (!--waiting_threads)
        cw_backward_caller = 0;
    cw_unlock();
}
