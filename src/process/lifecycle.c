/* Start and exit. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "annotations/scopes.h"
#include "checks/out_of_memory/out_of_memory.h"
#include "driver/queries.h"
#include "process/findings.h"
#include "process/forks.h"
#include "process/process.h"
#include "recording/descriptors.h"
#include "recording/tracing.h"
#include "stacks/modules.h"
#include "stacks/python.h"
#include "stacks/stacks.h"

struct cw_process cw_process = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
_Thread_local struct cw_thread cw_thread;

static char options_error[CW_TEXT_MAX];
static atomic_bool started;
static int exit_status;
static uint64_t errors;

uint32_t cw_thread_id(void)
{
    if (!cw_thread.id)
        cw_thread.id = (uint32_t)gettid();
    return cw_thread.id;
}

uint64_t cw_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

__attribute__((constructor)) static void read_options(void)
{
    cw_options_parse(&cw_process.options, getenv("CUWARDEN_OPTIONS"), options_error,
                     sizeof options_error);
}

static void *keep_status_fresh(void *unused)
{
    do
        sleep(1);
    while (cw_findings_progress());
    return unused;
}

static void start_status_thread(void)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (!pthread_create(&thread, NULL, keep_status_fresh, NULL)) {
        pthread_setname_np(thread, "cuwarden");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Whoever keeps the lock for this long is this thread itself, underneath a signal handler. */
static bool take_over_lock(void)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += cw_thread.inside ? 1 : 5;
    bool stuck = pthread_mutex_timedlock(&cw_process.lock, &limit) != 0;
    cw_unlock();
    return stuck;
}

/* Programs call exit from signal handlers. If that cut a call short, nothing more can be judged. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    exit_status = status;
    if (!cw_process.watching)
        return;
    const struct cw_tracer *tracer = cw_tracer_loaded();
    if (tracer)
        tracer->abandon_event();
    if (cw_thread.inside)
        cw_process.watching = false;
    if (take_over_lock())
        cw_process.watching = false;
}

static void start(void)
{
    cw_process.pid = getpid();
    cw_descriptors_adopt_pipe(cw_stacks_start);
    const char *problem = cw_process.options.trace ? cw_tracing_start() : NULL;
    cw_findings_start(*options_error ? options_error : NULL);
    if (problem)
        cw_note(false, "no trace is recorded: %s", problem);
    cw_python_search(NULL);
    cw_forks_start();
    on_exit(at_exit, NULL);
    if (cw_process.options.folder)
        start_status_thread();
    cw_process.watching = true;
}

/* A second thread must not get ahead of the start, or its first blocks would be missed. It cannot
 * wait for ever, though: it may hold the loader's lock, which the first one needs. */
void cw_process_start(void)
{
    enum {
        WAITS_MAX = 5000
    };
    static atomic_bool claimed;
    if (!atomic_exchange(&claimed, true)) {
        if (cw_driver_open(cw_process.shim->lookup))
            start();
        started = true;
    }
    for (int waits = 0; !started && waits < WAITS_MAX; waits++)
        usleep(1000);
}

static bool is_ours_to_finish(void)
{
    return cw_process.watching && cw_process.pid == getpid();
}

static void defer(void *list, const struct cw_finding *finding)
{
    cw_defer(list, finding);
}

static int larger_first(const struct cw_site *a, const struct cw_site *b)
{
    uint64_t first = a->holding.live.bytes + a->lost.bytes;
    uint64_t second = b->holding.live.bytes + b->lost.bytes;
    return (first < second) - (first > second);
}

static bool has_frame_in(const struct cw_site *site, bool (*test)(const struct cw_module *))
{
    const struct cw_stack *stack = cw_stack_get(site->holding.stack);
    for (size_t i = 0; stack && i < stack->native_count; i++) {
        if (stack->native[i].module && test(stack->native[i].module))
            return true;
    }
    return false;
}

static void doubt_leak(struct cw_finding *finding)
{
    finding->severity = CW_WARNING;
    cw_finding_add(finding, 0,
                   "The program has destructor functions, and a free inside one cannot be seen "
                   "through a static runtime. Link with -cudart shared to be certain.");
}

/* The reporter drops what is a library's own; a cache's growth is still the program's doing. */
static void judge_sites(void)
{
    struct cw_model *model = &cw_process.model;
    struct cw_deferred *found = NULL;
    struct cw_finding finding;
    cw_lock();
    cw_model_finish(model, &(struct cw_observer){.found = defer, .data = &found});
    HASH_SORT(model->sites, larger_first);
    for (const struct cw_site *site = model->sites; site; site = site->hh.next) {
        bool leaks = !site->in_cache && cw_site_leak(site, &finding);
        if (leaks && !site->lost.count && has_frame_in(site, cw_module_frees_unseen))
            doubt_leak(&finding);
        if (leaks || cw_site_growth(site, model->progress, &finding))
            cw_defer(&found, &finding);
    }
    cw_unlock();
    cw_report_deferred(found);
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
    if (cw_process.strict)
        cw_process.strict->finish();
    cw_out_of_memory_conclude(exit_status);
    if (cw_process.model.context_lost)
        ending = CW_ENDED_CONTEXT_LOST;
    if (ending == CW_ENDED_NORMALLY)
        judge_sites();
    cw_scopes_finish();
    if (cw_process.model.out_of_memory)
        cw_note(true, "cuwarden ran out of host memory, and did not follow every block");
    errors = cw_findings_finish(ending);
    end_trace();
    errno = saved_errno;
}

static bool may_yet_be_freed(const struct cw_site *site)
{
    return site->holding.live.count && !site->in_cache && cw_memory_can_leak(site->holding.kind) &&
           has_frame_in(site, cw_module_came_later);
}

/* LTTng's destructor comes right after this one, so this is the last moment for the trace. Only
 * libraries that were loaded later still have destructors to run; if one of those holds a block,
 * the verdict waits for them, and the journal alone gets it. */
__attribute__((destructor)) static void at_unload(void)
{
    if (!is_ours_to_finish())
        return;
    bool wait = !cw_tracing_is_on();
    cw_lock();
    for (const struct cw_site *site = cw_process.model.sites; site && !wait; site = site->hh.next)
        wait = may_yet_be_freed(site);
    cw_unlock();
    if (wait)
        end_trace();
    else
        finish(CW_ENDED_NORMALLY);
}

int cw_process_exited(int status)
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

void cw_process_exited_abruptly(void)
{
    if (is_ours_to_finish() && !cw_thread.inside && !may_be_in_handler())
        finish(cw_process.shim->is_forked() ? CW_ENDED_FORKED_EXIT : CW_ENDED_ABRUPTLY);
}
