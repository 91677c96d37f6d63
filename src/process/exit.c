#include "process/exit.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"
#include "recording/tracing.h"
#include "report/symbols.h"
#include "stacks/modules.h"
#include "stacks/stacks.h"
#include "stacks/unwind.h"

static int exit_status;
static uint64_t errors;
static bool interrupted; /* a call will never return, and may hold the driver's locks */

static bool is_ours_to_finish(void)
{
    return cw_process.watching && cw_process.pid == getpid();
}

/* A launch or an ordering changes the model in one go, so it can be cut short anywhere outside a
 * lock. After any other call nothing more can be judged. */
void cw_exit_called(void)
{
    if (!cw_is_reentered() || cw_process.pid != getpid())
        return;
    interrupted = true;
    if (!cw_thread.locks && (!cw_thread.outer || !cw_op_is_traced(&cw_thread.outer->op))) {
        cw_thread.inside = false;
        cw_thread.outer = NULL;
        return;
    }
    cw_process.watching = false;
    const struct cw_tracer *tracer = cw_tracer_loaded();
    if (tracer)
        tracer->abandon_event();
    cw_release_own_locks();
}

static void at_exit(int status, void *unused)
{
    static bool ran;
    (void)unused;
    exit_status = status;
    cw_exit_called(); /* libc's own calls of exit pass no hook */
    if (ran || !is_ours_to_finish() || interrupted)
        return;
    ran = true;
    int saved_errno = errno;
    if (!cw_has_interrupted("libcuda"))
        CW_TELL_CHECKERS(exiting);
    errno = saved_errno;
}

void cw_exit_register(void)
{
    on_exit(at_exit, NULL);
}

static void end_trace(void)
{
    cw_lock();
    cw_tracing_end();
    cw_unlock();
}

static void finish(enum cw_ending ending)
{
    if (!atomic_exchange(&cw_process.watching, false))
        return;
    int saved_errno = errno;
    CW_TELL_CHECKERS(finish, &(struct cw_exit){exit_status, ending == CW_ENDED_NORMALLY});
    if (cw_process.model.lost_devices)
        ending = CW_ENDED_CONTEXT_LOST;
    if (cw_process.model.out_of_memory)
        cw_note(true, "cuwarden ran out of host memory, and did not follow every block");
    errors = cw_findings_finish(ending, exit_status);
    end_trace();
    errno = saved_errno;
}

static bool may_yet_be_freed(const struct cw_site *site)
{
    return site->holding.live.count && !site->in_cache && cw_memory_can_leak(site->holding.kind) &&
           cw_stack_has_module(site->holding.stack, cw_module_came_later);
}

/* LTTng's destructor comes right after this one, so this is the last moment for the trace. Only
 * libraries that were loaded later still have destructors to run; if one of those holds a block,
 * the verdict waits for them, and the journal alone gets it. */
__attribute__((destructor)) static void at_unload(void)
{
    if (!is_ours_to_finish())
        return;
    bool wait = !cw_tracing_is_on(), may_report = false;
    cw_lock();
    for (const struct cw_site *site = cw_process.model.sites; site; site = site->hh.next) {
        wait = wait || may_yet_be_freed(site);
        may_report |= cw_site_may_be_reported(site, cw_process.model.progress);
    }
    for (const struct cw_site *cache = cw_process.model.caches; cache; cache = cache->hh.next)
        may_report |= cw_rise_goes_on(&cache->rise, cw_process.model.progress);
    cw_unlock();
    /* Later, the loader would run the constructors of its finished dependencies a second time. */
    if (may_report)
        cw_debuginfo_load();
    if (wait)
        end_trace();
    else
        finish(CW_ENDED_NORMALLY);
}

int cw_exit_completed(int status)
{
    exit_status = status;
    if (is_ours_to_finish())
        finish(CW_ENDED_NORMALLY);
    bool fails = errors && !status && cw_process.options.exit_code;
    return fails ? cw_process.options.exit_code : status;
}

/* In a signal handler, which blocks its signal, the program may be in the middle of malloc. */
static bool may_be_in_handler(void)
{
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) || !sigisemptyset(&blocked);
}

void cw_exit_abruptly(int status)
{
    if (!is_ours_to_finish() || cw_is_reentered() || may_be_in_handler())
        return;
    exit_status = status;
    finish(cw_process.shim->is_forked() ? CW_ENDED_FORKED_EXIT : CW_ENDED_ABRUPTLY);
}
