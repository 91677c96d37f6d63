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
    CW_TABLE_DESTROY(*sites, free);
}

/* A rise comes after some work, so that a set-up loop is one rise in all. */
void cw_rise_note(struct cw_rise *rise, struct cw_tally high, struct cw_progress progress)
{
    rise->emptied = false;
    rise->released_step = 0;
    rise->high = high;
    if (!rise->count) {
        rise->first_step = rise->last_step = progress.steps;
        rise->first_pass = rise->last_pass = progress.passes;
        rise->first_bytes = high.bytes;
    } else if (progress.work == rise->work) {
        return;
    }
    if (progress.steps - rise->last_step > rise->longest_pause)
        rise->longest_pause = progress.steps - rise->last_step;
    if (progress.passes - rise->last_pass > rise->longest_pause_in_passes)
        rise->longest_pause_in_passes = progress.passes - rise->last_pass;
    rise->count++;
    rise->between_kernels += progress.kernels != rise->kernels;
    rise->between_passes += progress.passes != rise->last_pass;
    rise->last_step = progress.steps;
    rise->last_pass = progress.passes;
    rise->work = progress.work;
    rise->kernels = progress.kernels;
}

/* A rise is a new high in bytes. If the site has held nothing since the last, it must be one in
 * blocks too, so that one buffer tried at ever larger sizes is none. For tensors only their number
 * counts, since longer inputs and a KV cache make larger ones; and a list that was emptied starts
 * afresh, even if a few are carried over, as an RNN's last state is. */
void cw_site_gained(struct cw_site *site, uint64_t bytes, struct cw_progress progress)
{
    struct cw_tally *live = &site->holding.live;
    struct cw_rise *rise = &site->rise;
    bool tensors = cw_memory_is_tensor(site->holding.kind);
    rise->emptied |= live->count <= (tensors ? rise->high.count / 8 : 0);
    cw_tally_add(live, bytes);
    site->made++;
    site->last_step = progress.steps;
    if (site->cache) {
        cw_tally_add(&site->cache->holding.live, bytes);
        site->cache->made++;
    }
    bool more = live->count > rise->high.count;
    if (tensors && more && rise->emptied)
        *rise = (struct cw_rise){0};
    if (tensors ? more : live->bytes > rise->high.bytes && (more || !rise->emptied))
        cw_rise_note(rise, *live, progress);
}

void cw_site_lost(struct cw_site *site, uint64_t bytes, struct cw_progress progress)
{
    cw_tally_remove(&site->holding.live, bytes);
    if (site->cache)
        cw_tally_remove(&site->cache->holding.live, bytes);
    if (!site->rise.released_step && site->holding.live.count <= site->rise.high.count / 2)
        site->rise.released_step = progress.steps;
}

/* Loading data, one upload a block, is over before the kernels begin. */
static bool rose_while_computing(const struct cw_rise *rise, struct cw_progress progress)
{
    return rise->count >= RISES_MIN &&
           (!progress.kernels || rise->between_kernels >= rise->count / 2);
}

bool cw_rise_goes_on(const struct cw_rise *rise, struct cw_progress progress)
{
    uint64_t rising = rise->last_step - rise->first_step, since = progress.steps - rise->last_step;
    bool through_the_run = rising >= progress.steps / 3 && rise->longest_pause <= rising / 4;
    bool to_the_end = since <= rising / 8;
    return rose_while_computing(rise, progress) && through_the_run && to_the_end;
}

enum cw_piling cw_site_piling(const struct cw_site *site, struct cw_progress progress)
{
    const struct cw_rise *rise = &site->rise;
    if (rise->count < RISES_MIN)
        return CW_STEADY;
    uint64_t passes_since = progress.passes - rise->last_pass;
    if (rise->between_passes >= RISES_MIN &&
        passes_since <= rise->longest_pause_in_passes + (rise->last_pass - rise->first_pass) / 8)
        return CW_PILING_IN_TRAINING;
    uint64_t rising = rise->last_step - rise->first_step, since = progress.steps - rise->last_step;
    if (site->sets_up || !rose_while_computing(rise, progress) ||
        (rise->released_step && progress.steps - rise->released_step > rising / 8))
        return CW_STEADY;
    /* A validation loop runs once an epoch. */
    bool in_bursts = rise->between_passes >= 2 && rise->longest_pause > rising / 16;
    if (cw_rise_goes_on(rise, progress) ||
        (in_bursts && rising >= progress.steps / 3 && since <= rise->longest_pause + rising / 8))
        return CW_PILING_THROUGHOUT;
    return since <= rising / 8 ? CW_STILL_PILING : CW_PILED_UP;
}

bool cw_site_may_be_reported(const struct cw_site *site, struct cw_progress progress)
{
    bool holds = site->holding.live.count || site->lost.count;
    return (holds && !site->in_cache && cw_memory_can_leak(site->holding.kind)) ||
           cw_rise_goes_on(&site->rise, progress) ||
           (cw_memory_is_tensor(site->holding.kind) && cw_site_piling(site, progress));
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
    if (!holds_memory || (site->cache && site->cache->in_cache) || !cw_rise_goes_on(rise, progress))
        return false;
    CW_FOUND(finding, growth, kind, rise->first_bytes, rise->count, site->in_cache);
    place(finding, site, rise->high);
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

static int by_place(const void *left, const void *right)
{
    const struct cw_holding *a = left, *b = right;
    return a->stack != b->stack ? (a->stack > b->stack) - (a->stack < b->stack)
                                : (int)a->kind - (int)b->kind;
}

size_t cw_holdings_sum(struct cw_holding *holdings, size_t count)
{
    size_t kept = 0;
    qsort(holdings, count, sizeof *holdings, by_place);
    for (size_t i = 0; i < count; i++) {
        if (kept && !by_place(&holdings[kept - 1], &holdings[i])) {
            holdings[kept - 1].live.count += holdings[i].live.count;
            holdings[kept - 1].live.bytes += holdings[i].live.bytes;
        } else {
            holdings[kept++] = holdings[i];
        }
    }
    qsort(holdings, kept, sizeof *holdings, larger_first);
    return kept;
}

struct cw_holding *cw_sites_holdings(const struct cw_site *sites, size_t *count)
{
    *count = 0;
    struct cw_holding *holdings = malloc((HASH_COUNT(sites) + 1) * sizeof *holdings);
    if (!holdings)
        return NULL;
    for (const struct cw_site *site = sites; site; site = site->hh.next) {
        if (!site->holding.live.count || !cw_memory_can_leak(site->holding.kind))
            continue;
        holdings[*count] = site->holding;
        holdings[(*count)++].stack = cw_site_line(site);
    }
    *count = cw_holdings_sum(holdings, *count);
    return holdings;
}
