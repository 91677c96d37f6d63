/* A private LTTng session daemon. Only the recorder's process calls these: they change its user. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* How the daemon names the folder that it was started in. An unprivileged daemon could not walk
 * down to it through the run's private folder. */
#define CW_DAEMON_OUTPUT "/proc/self/cwd"

struct cw_daemon {
    pid_t pid;         /* also the process group, which holds its consumer */
    pid_t consumer;    /* 0 until cw_daemon_find_consumer */
    uid_t borrowed_id; /* the unused id that stands in for root, or 0 */
};

/* Starts the daemon in the current folder, with its sockets under `home`, and points liblttng-ctl
 * at it. Returns NULL, or the cause of failure. Either way, end with cw_daemon_end. */
char *cw_daemon_start(struct cw_daemon *daemon, const char *home);

/* The consumer, which writes the trace, starts with the first channel. */
void cw_daemon_find_consumer(struct cw_daemon *daemon);

/* How many buffers and trace files the consumer holds. It lets go of a process's after that has
 * ended and its last event is written. */
struct cw_streams {
    unsigned count;
    uint64_t shared_memory; /* their bytes in /dev/shm */
};
struct cw_streams cw_daemon_streams(const struct cw_daemon *daemon);

/* Kills the daemon and its consumer, waits for them, and takes back what they wrote. */
void cw_daemon_end(struct cw_daemon *daemon);
