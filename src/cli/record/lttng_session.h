/* The recording session in a private daemon: its buffers, its channels and where it writes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The buffers that each traced process gets. */
struct cw_buffers {
    uint64_t packet_size;
    uint64_t process_bytes;       /* over all CPUs */
    uint64_t shared_memory_limit; /* for all the run's processes together */
    bool in_files;                /* /dev/shm is too small, so they go into a temporary folder */
};

/* `sharers` is the number of runs that start together on this machine, such as its ranks. */
struct cw_buffers cw_plan_buffers(unsigned cpus, uint64_t free_shared_memory, unsigned sharers);

/* Starts recording into the daemon's folder, or to `relay_url` if that is not NULL.
 * Returns NULL, or the cause of failure. */
char *cw_session_start(const char *home, const char *relay_url, struct cw_buffers buffers);

/* False also for a daemon that has been told to end, and still lives. */
bool cw_session_is_recording(void);

/* Stops recording and flushes the buffers, without waiting for them to be written. */
bool cw_session_stop(void);

/* After a stop: whether anything has yet to reach the disk or the relay. */
bool cw_session_is_writing(void);
