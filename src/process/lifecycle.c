#include "process/lifecycle.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "annotations/pytorch.h"
#include "driver/queries.h"
#include "process/checker.h"
#include "process/exit.h"
#include "process/findings.h"
#include "process/forks.h"
#include "process/process.h"
#include "process/status_thread.h"
#include "recording/descriptors.h"
#include "recording/tracing.h"
#include "stacks/python.h"
#include "stacks/unwind.h"

struct cw_process cw_process;
_Atomic ptrdiff_t cw_thread_offset;

static char options_error[CW_TEXT_MAX];
static atomic_bool started;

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

bool cw_process_is_watched(void)
{
    return cw_process.watching;
}

const struct cw_shim *cw_process_shim(void)
{
    return cw_process.shim;
}

const struct cw_options *cw_process_options(void)
{
    return &cw_process.options;
}

void cw_process_set_profiled(bool profiled)
{
    cw_process.profiled = profiled;
}

__attribute__((constructor)) static void read_options(void)
{
    cw_options_parse(&cw_process.options, getenv("CUWARDEN_OPTIONS"), options_error,
                     sizeof options_error);
}

void cw_process_attach(const struct cw_shim *shim)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    cw_thread_offset = shim->thread_offset();
    pthread_once(&once, cw_forks_register);
    cw_lock();
    if (!cw_process.shim) {
        cw_checkers_start();
        cw_process.shim = shim;
    }
    cw_unlock();
}

static void start(void)
{
    cw_process.pid = getpid();
    cw_descriptors_adopt_pipe(cw_unwind_start);
    const char *problem = cw_process.options.trace ? cw_tracing_start() : NULL;
    cw_findings_start(*options_error ? options_error : NULL);
    if (problem)
        cw_note(false, "no trace is recorded: %s", problem);
    cw_python_search(NULL);
    cw_pytorch_search();
    cw_exit_register();
    if (cw_process.options.folder || cw_tracer_loaded())
        cw_status_thread_start();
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
