/* What each allocating stack holds, which is what leaks and growth are judged by. */
#pragma once

#include "model/op.h"
#include "model/totals.h"

/* The course of a site's record highs. Time is counted in the program's steps, not in seconds. */
struct cw_rise {
    bool emptied;
    struct cw_tally high;
    uint64_t released_step; /* when it fell to half of its high, or 0 */
    uint64_t count;
    uint64_t first_step, last_step, longest_pause;
    uint64_t first_bytes;
    uint64_t work, kernels, between_kernels;
    uint64_t first_pass, last_pass, longest_pause_in_passes, between_passes;
};

/* What every tensor needs comes first, in few cache lines. */
struct cw_site {
    struct cw_holding holding;
    uint64_t made;      /* blocks so far */
    uint64_t last_step; /* at which it made one */
    /* The sum that it counts towards, if its blocks are a cache's segments. */
    struct cw_site *cache;
    /* For tensors, parts of the stack: the program's own innermost line, and the frames up to its
     * call into a model, or 0. */
    uint32_t line, model_call;
    /* How often it has been reached again after tensors were made outside that call. */
    uint32_t returns, last_visit;
    uint32_t range;     /* the one that all of its blocks were allocated in, or 0 */
    bool sets_up;       /* it makes a model's parameters */
    bool in_graph_pool; /* though no capture need be under way */
    bool owner_known, in_cache;
    struct cw_tally lost; /* ended by a reset, never freed */
    struct cw_rise rise;
    struct cw_tally excused;   /* live, but another finding or the end of the context explains it */
    struct cw_tally reachable; /* of the leaked ones, those that the program still points to */
    uint64_t key;
    UT_hash_handle hh;
};

/* How far the program has come. */
struct cw_progress {
    uint64_t steps; /* allocations, copies, fills and kernels */
    uint64_t work;  /* everything but allocations */
    uint64_t kernels;
    uint64_t passes; /* backward passes, which tell training steps apart */
};

/* NULL if memory ran out. */
struct cw_site *cw_site_for(struct cw_site **sites, uint32_t stack, enum cw_memory kind);
void cw_site_gained(struct cw_site *site, uint64_t bytes, struct cw_progress progress);
void cw_site_lost(struct cw_site *site, uint64_t bytes, struct cw_progress progress);
/* Takes `high` as the new record. */
void cw_rise_note(struct cw_rise *rise, struct cw_tally high, struct cw_progress progress);
bool cw_rise_goes_on(const struct cw_rise *rise, struct cw_progress progress);
void cw_sites_clear(struct cw_site **sites);

/* Whether one of the three below could find something. */
bool cw_site_may_be_reported(const struct cw_site *site, struct cw_progress progress);
/* Each returns false if there is nothing to report. */
bool cw_site_leak(const struct cw_site *site, struct cw_finding *finding);
bool cw_site_reachable(const struct cw_site *site, struct cw_finding *finding);
bool cw_site_growth(const struct cw_site *site, struct cw_progress progress,
                    struct cw_finding *finding);

/* How sure it is that a site's tensors pile up. Each grade includes the one before. */
enum cw_piling {
    CW_STEADY,
    CW_PILED_UP,          /* their number rose many times, and they are still kept */
    CW_STILL_PILING,      /* and it has not stopped rising */
    CW_PILING_THROUGHOUT, /* and has risen through much of the run */
    CW_PILING_IN_TRAINING /* it rose from one training step to the next, up to the last */
};
enum cw_piling cw_site_piling(const struct cw_site *site, struct cw_progress progress);

/* The sites that hold something, largest first, with tensors summed by line. The caller frees the
 * list. */
struct cw_holding *cw_sites_holdings(const struct cw_site *sites, size_t *count);

/* Makes one of those with the same stack and kind, and sorts them. Returns how many are left. */
size_t cw_holdings_sum(struct cw_holding *holdings, size_t count);

static inline uint32_t cw_site_line(const struct cw_site *site)
{
    return site->line ? site->line : site->holding.stack;
}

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
