/* What each allocating stack holds, which is what leaks and growth are judged by. */
#pragma once

#include "model/op.h"
#include "model/totals.h"

/* The course of a site's record highs. Time is counted in the program's steps, not in seconds. */
struct cw_rise {
    bool emptied;
    uint64_t count;
    uint64_t first_step, last_step, longest_pause;
    uint64_t first_bytes;
    uint64_t work, kernels, between_kernels;
    struct cw_tally high;
};

struct cw_site {
    uint64_t key;
    struct cw_holding holding;
    struct cw_tally lost;      /* ended by a reset, never freed */
    struct cw_tally excused;   /* live, but another finding or the end of the context explains it */
    struct cw_tally reachable; /* of the leaked ones, those that the program still points to */
    struct cw_rise rise;
    uint32_t retainer; /* for a cache: the stack that made most of what stays in use, or 0 */
    uint32_t range;    /* the one that all of its blocks were allocated in, or 0 */
    bool owner_known, in_cache;
    UT_hash_handle hh;
};

/* How far the program has come. */
struct cw_progress {
    uint64_t steps; /* allocations, copies, fills and kernels */
    uint64_t work;  /* everything but allocations */
    uint64_t kernels;
};

/* NULL if memory ran out. */
struct cw_site *cw_site_for(struct cw_site **sites, uint32_t stack, enum cw_memory kind);
void cw_site_gained(struct cw_site *site, uint64_t bytes, struct cw_progress progress);
void cw_sites_clear(struct cw_site **sites);

/* Whether one of the three below could find something. */
bool cw_site_may_be_reported(const struct cw_site *site, struct cw_progress progress);
/* Each returns false if there is nothing to report. */
bool cw_site_leak(const struct cw_site *site, struct cw_finding *finding);
bool cw_site_reachable(const struct cw_site *site, struct cw_finding *finding);
bool cw_site_growth(const struct cw_site *site, struct cw_progress progress,
                    struct cw_finding *finding);

/* The sites that hold something, largest first. The caller frees the list. */
struct cw_holding *cw_sites_holdings(const struct cw_site *sites, size_t *count);

static inline void cw_tally_add(struct cw_tally *tally, uint64_t bytes)
{
    tally->count++;
    tally->bytes += bytes;
}

static inline void cw_tally_remove(struct cw_tally *tally, uint64_t bytes)
{
    tally->count--;
    tally->bytes -= bytes;
}
