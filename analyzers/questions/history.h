/* Live bytes over time, by call site, in a bounded number of samples that keep every peak.
 *
 * Time is cut into slots. Each slot in which something happened keeps two samples: its highest
 * moment and its last. When there are too many samples, the slots' width doubles. A sample also
 * has the bounds of the moments that were left out before it, so that none passes for exact. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A value that also remembers what it was at its owner's latest peak. The owner only counts its
 * peaks, so a new peak costs the same however many values there are. */
struct cw_level {
    uint64_t now, at_peak, peak;
};

static inline uint64_t cw_level_at(const struct cw_level *level, uint64_t peak)
{
    return level->peak == peak ? level->at_peak : level->now;
}

static inline void cw_level_add(struct cw_level *level, uint64_t peak, uint64_t change)
{
    level->at_peak = cw_level_at(level, peak);
    level->peak = peak;
    level->now += change;
}

struct cw_history;

struct cw_history *cw_history_new(void);
void cw_history_free(struct cw_history *history);

/* The index of a call site's share, from its interned label. */
unsigned cw_history_site(struct cw_history *history, const char *label);

/* Changes a site's bytes, modulo 2^64. With `time` CW_UNRECORDED, no sample is taken. */
#define CW_UNRECORDED UINT64_MAX
void cw_history_add(struct cw_history *history, uint64_t time, unsigned site, uint64_t change);

/* Takes a sample though nothing has changed. */
void cw_history_mark(struct cw_history *history, uint64_t time);

/* Sets `sites` and `history` in the object. */
void cw_history_describe(struct cw_history *history, json_t *object);
