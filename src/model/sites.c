#include "model/sites.h"

#include <stdlib.h>
#include <string.h>

enum {
    RISES_MIN = 16
};

struct cw_site *cw_site_for(struct cw_site **sites, uint32_t stack, enum cw_memory kind)
{
    uint64_t key = (uint64_t)stack << 8 | kind;
    struct cw_site *site;
    HASH_FIND(hh, *sites, &key, sizeof key, site);
    if (site || !(site = calloc(1, sizeof *site)))
        return site;
    site->key = key;
    site->holding = (struct cw_holding){.stack = stack, .kind = kind};
    HASH_ADD(hh, *sites, key, sizeof key, site);
    if (site->hh.tbl)
        return site;
    free(site);
    return NULL;
}

void cw_sites_clear(struct cw_site **sites)
{
    struct cw_site *site = *sites;
    HASH_CLEAR(hh, *sites);
    while (site) {
        struct cw_site *next = site->hh.next;
        free(site);
        site = next;
    }
}

/* A rise is a new high in bytes. If the site has held nothing since the last, it must be one in
 * blocks too, so that one buffer tried at ever larger sizes is none. It comes after some work, so
 * that a set-up loop is one rise in all. */
void cw_site_gained(struct cw_site *site, uint64_t bytes, struct cw_progress progress)
{
    struct cw_tally *live = &site->holding.live;
    struct cw_rise *rise = &site->rise;
    rise->emptied |= !live->count;
    cw_tally_add(live, bytes);
    if (live->bytes <= rise->high.bytes)
        return;
    if (rise->emptied && live->count <= rise->high.count)
        return;
    rise->emptied = false;
    rise->high = *live;
    if (!rise->count) {
        rise->first_step = rise->last_step = progress.steps;
        rise->first_bytes = live->bytes;
    } else if (progress.work == rise->work) {
        return;
    }
    if (progress.steps - rise->last_step > rise->longest_pause)
        rise->longest_pause = progress.steps - rise->last_step;
    rise->count++;
    rise->between_kernels += progress.kernels != rise->kernels;
    rise->last_step = progress.steps;
    rise->work = progress.work;
    rise->kernels = progress.kernels;
}

static bool keeps_rising(const struct cw_rise *rise, struct cw_progress progress)
{
    if (rise->count < RISES_MIN)
        return false;
    uint64_t rising = rise->last_step - rise->first_step, since = progress.steps - rise->last_step;
    bool through_the_run = rising >= progress.steps / 3 && rise->longest_pause <= rising / 4;
    bool to_the_end = since <= rising / 8;
    /* Loading data, one upload a block, is over before the kernels begin. */
    bool while_computing = !progress.kernels || rise->between_kernels >= rise->count / 2;
    return through_the_run && to_the_end && while_computing;
}

bool cw_site_may_be_reported(const struct cw_site *site, struct cw_progress progress)
{
    bool holds = site->holding.live.count || site->lost.count;
    return (holds && !site->in_cache && cw_memory_can_leak(site->holding.kind)) ||
           keeps_rising(&site->rise, progress);
}

static void place(struct cw_finding *finding, const struct cw_site *site, struct cw_tally amount)
{
    finding->call = site->holding.call;
    finding->stack = site->holding.stack;
    finding->range = site->range;
    finding->held = amount;
}

bool cw_site_growth(const struct cw_site *site, struct cw_progress progress,
                    struct cw_finding *finding)
{
    const struct cw_rise *rise = &site->rise;
    enum cw_memory kind = site->holding.kind;
    bool holds_memory = cw_memory_account(kind) != CW_ACCOUNT_UNCOUNTED || kind == CW_MEMORY_PIECE;
    if (!holds_memory || !keeps_rising(rise, progress))
        return false;
    CW_FOUND(finding, growth, kind, rise->first_bytes, rise->count, site->in_cache, site->retainer,
             site->holding.stack);
    place(finding, site, rise->high);
    if (site->retainer) {
        finding->stack = site->retainer;
        finding->range = 0;
    }
    return true;
}

static bool find_leak(const struct cw_site *site, struct cw_tally leaked,
                      struct cw_finding *finding)
{
    const struct cw_holding *holding = &site->holding;
    if (!leaked.count || !cw_memory_can_leak(holding->kind))
        return false;
    CW_FOUND(finding, leak, .kind = holding->kind, .taken_back = site->lost.count);
    place(finding, site, leaked);
    return true;
}

bool cw_site_leak(const struct cw_site *site, struct cw_finding *finding)
{
    const struct cw_tally *live = &site->holding.live;
    return find_leak(
        site,
        (struct cw_tally){
            live->count + site->lost.count - site->excused.count - site->reachable.count,
            live->bytes + site->lost.bytes - site->excused.bytes - site->reachable.bytes},
        finding);
}

bool cw_site_reachable(const struct cw_site *site, struct cw_finding *finding)
{
    if (!find_leak(site, site->reachable, finding))
        return false;
    finding->severity = CW_WARNING;
    finding->leak.reachable = true;
    return true;
}

static int larger_first(const void *left, const void *right)
{
    const struct cw_holding *a = left, *b = right;
    if (a->live.bytes != b->live.bytes)
        return a->live.bytes > b->live.bytes ? -1 : 1;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

struct cw_holding *cw_sites_holdings(const struct cw_site *sites, size_t *count)
{
    *count = 0;
    struct cw_holding *holdings = malloc((HASH_COUNT(sites) + 1) * sizeof *holdings);
    if (!holdings)
        return NULL;
    for (const struct cw_site *site = sites; site; site = site->hh.next) {
        if (site->holding.live.count && cw_memory_can_leak(site->holding.kind))
            holdings[(*count)++] = site->holding;
    }
    qsort(holdings, *count, sizeof *holdings, larger_first);
    return holdings;
}
