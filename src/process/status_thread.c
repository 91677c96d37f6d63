#include "process/status_thread.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process/findings.h"
#include "process/process.h"
#include "recording/tracing.h"
#include "report/safe_io.h"

static sigset_t programs_mask;

/* A task's `stat` starts with "1234 (name) S". LTTng ends its threads' names in "-ust". */
static bool is_running_for_program(long task)
{
    char path[64], text[64];
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", task);
    cw_read_start(path, text, sizeof text);
    return !strstr(text, ") Z ") && !strstr(text, "-ust) ");
}

static bool has_program_ended(void)
{
    DIR *tasks = is_running_for_program(cw_process.pid) ? NULL : opendir("/proc/self/task");
    if (!tasks)
        return false;
    bool ended = true;
    for (const struct dirent *entry; ended && (entry = readdir(tasks));) {
        long task = strtol(entry->d_name, NULL, 10);
        ended = !task || task == cw_thread_id() || !is_running_for_program(task);
    }
    closedir(tasks);
    return ended;
}

/* Tensors are traced in batches, and a signal that kills the process takes the last one along. */
static void flush_trace(void)
{
    cw_lock();
    cw_tracing_flush();
    cw_unlock();
}

static void *run(void *unused)
{
    do {
        sleep(1);
        /* When its last thread ends, libc exits; but this one and LTTng's would go on for ever.
         * The second look finds a thread that was started during the first. */
        if (has_program_ended() && has_program_ended()) { /* NOLINT(misc-redundant-expression) */
            pthread_sigmask(SIG_SETMASK, &programs_mask, NULL);
            exit(0);
        }
        flush_trace();
    } while (!cw_process.options.folder || cw_findings_progress());
    return unused;
}

void cw_status_thread_start(void)
{
    sigset_t all;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &programs_mask);
    if (!pthread_create(&thread, NULL, run, NULL)) {
        pthread_setname_np(thread, "cuwarden");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &programs_mask, NULL);
}
