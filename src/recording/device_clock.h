/* Marks in a context's streams, and when the device passed them, on the host's clock.
 * Nothing here waits for the device. Callers hold the lock of device times, except where it says
 * otherwise. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cw_device_clock;
struct cw_anchor;

struct cw_mark {
    void *event; /* NULL if there is no mark */
    uint64_t issued;
    struct cw_anchor *anchor; /* only in a mark that starts an interval */
};

enum cw_mark_state {
    CW_MARK_AHEAD,
    CW_MARK_PASSED,
    CW_MARK_LOST
};

/* That of the calling thread's context, or NULL. */
struct cw_device_clock *cw_device_clock(void);
/* False once its context has ended, and taken all its marks along. */
bool cw_device_clock_runs(struct cw_device_clock *clock);
void cw_device_clock_stop(uint64_t handle);

struct cw_mark cw_mark_take(struct cw_device_clock *clock, bool starts_interval);
/* A full stream makes this wait, so it needs no lock. */
bool cw_mark_place(struct cw_mark *mark, uint64_t stream);
void cw_mark_return(struct cw_device_clock *clock, struct cw_mark *mark);

enum cw_mark_state cw_mark_state(const struct cw_mark *mark);
/* Nanoseconds on CLOCK_MONOTONIC, for marks that have been passed. */
bool cw_marks_interval(const struct cw_mark *first, const struct cw_mark *last, uint64_t *start,
                       uint64_t *duration);
