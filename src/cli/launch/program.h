/* The watched program's process. It should be unable to tell that cuwarden stands between it and
 * its caller: it keeps the descriptors, the terminal, the process group and the signal settings. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct cw_program {
    pid_t pid;
    bool ended;
    int status; /* as waitpid gives it */

    int signals; /* a signalfd */
    sigset_t callers_mask;
    pid_t witness; /* tells a signal to the process group from one to cuwarden alone */
    int witness_link;
};

/* Returns 0, or the errno of the failure. From here on, signals to cuwarden go to the program. */
int cw_program_start(struct cw_program *program, char **command, char **environment);

/* Returns when the program has ended, or sooner if `wake` (which may be -1) becomes readable. */
void cw_program_wait(struct cw_program *program, int wake);

/* Waits for the children that outlive the program, other than `helper`, until the time is up or a
 * signal asks cuwarden to stop. Returns how many remain. */
unsigned cw_program_wait_for_children(struct cw_program *program, pid_t helper, double seconds);

/* Lets signals end cuwarden again, but for the two that would cost the report: the SIGTERM of a
 * launcher that is ending the job, and the SIGPIPE of a reader that has gone. */
void cw_program_close(struct cw_program *program);
