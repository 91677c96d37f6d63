/* Records a run with a private LTTng session.
 *
 * The session belongs to a process of its own, the supervisor, which outlasts a killed command and
 * so can always clean up. It also ends the recording early where that would otherwise hurt the
 * program.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "cli/record/relay.h"

struct cw_recording {
    const char *folder;           /* for the CTF files; the recorder creates it */
    uint64_t size_limit;          /* bytes, or 0 for none */
    unsigned sharers;             /* runs that start together on this machine */
    const struct cw_relay *relay; /* NULL to write into the folder */
    const char *relay_path;       /* the folder on the relay */
};

struct cw_recorder {
    char *home; /* the program's LTTNG_HOME */
    char *folder;
    pid_t supervisor;
    int link; /* to the supervisor; readable once the recording has ended early */
};

bool cw_recorder_is_installed(void);

/* Returns NULL once the session is recording, or else the cause. */
char *cw_recorder_start(struct cw_recorder *recorder, const struct cw_recording *recording);

/* Recording lasts as long as this process, even if the command is killed. */
void cw_recorder_follow(const struct cw_recorder *recorder, pid_t program);

/* Waits until the trace is written and the daemon is gone. With `survivors`, processes that are
 * still traced are not waited for: the supervisor records them to their end.
 * Returns NULL, or why the trace is cut short. */
char *cw_recorder_finish(struct cw_recorder *recorder, bool survivors);
