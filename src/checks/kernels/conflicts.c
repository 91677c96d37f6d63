#include "checks/kernels/conflicts.h"

#include <stdlib.h>
#include <utlist.h>

#include "checks/kernels/footprints.h"
#include "checks/zones/chunks.h"
#include "device/marks.h"
#include "process/findings.h"
#include "process/process.h"

enum {
    QUEUED_MAX = 512,
    /* Two places in a loop meet again and again. After this many turns nothing new is expected. */
    TURNS_MAX = 16,
    /* For an unlikely pair of kernels; and with a call, whose line may go over many blocks. */
    UNLIKELY_TURNS_MAX = 4,
    UNLIKELY_TURNS_WITH_CALL_MAX = 32,
    PLACES = 1 << 15
};

/* Under the model's lock. */
static struct cw_conflict *queue;
static atomic_uint queued;
/* By a hash of two places. A new pair takes over the count of an old one, unless it is unlikely:
 * those are so many that they would do so for ever. */
static struct cw_turns {
    uint16_t tag, count;
} turns[PLACES];
/* One missing wait is one finding: for two lanes, the tick up to which it stands for all. A
 * warning stands only for other warnings. */
static struct explained {
    uint64_t by_error, by_any;
} explained_until[CW_LANES][CW_LANES];

static bool is_blind(const struct cw_party *party)
{
    return party->use.blind;
}

static unsigned actions_of(const struct cw_party *party)
{
    return party->side.kernel ? party->use.actions : 1U << party->side.action;
}

struct cw_use cw_use_of(const struct cw_run *run, unsigned origin)
{
    const struct cw_origin_facts *facts = &run->origins[origin];
    if (facts->loaded)
        return (struct cw_use){0, CW_HIGHEST_ADDRESS, .origin = origin, .actions = facts->actions,
                               .loaded = true};
    return (struct cw_use){facts->block.address,
                           facts->block.bytes,
                           facts->pointer,
                           origin,
                           facts->actions,
                           cw_memory_is_tensor(facts->block.kind),
                           .blind = !run->twin->facts};
}

struct cw_party cw_party_of(struct cw_run *run, struct cw_use use,
                            const struct cw_launch_ref *launch)
{
    return (struct cw_party){run, use, cw_span_of(use.first, use.bytes),
                             .side = {use.actions & 1U << CW_WRITES ? CW_WRITES : CW_USES,
                                      launch->call, launch->stack,
                                      .kernel = launch->kernel->symbol}};
}

/* A kernel without PTX is known to reach only where its argument points. */
static struct cw_span known_span(const struct cw_conflict *conflict, const struct cw_party *party)
{
    return is_blind(party) && !conflict->reused ? cw_span_of(party->use.pointer, 1) : party->span;
}

bool cw_may_conflict(const struct cw_conflict *conflict)
{
    struct cw_span first = known_span(conflict, &conflict->first),
                   second = known_span(conflict, &conflict->second);
    for (unsigned a = actions_of(&conflict->first); a; a &= a - 1) {
        for (unsigned b = actions_of(&conflict->second); b; b &= b - 1) {
            if (cw_are_hazard(&first, __builtin_ctz(a), &second, __builtin_ctz(b)))
                return true;
        }
    }
    return false;
}

static bool has_room(const struct cw_conflict *conflict, unsigned turns_taken)
{
    if (!cw_is_unlikely(conflict))
        return queued < QUEUED_MAX && turns_taken < TURNS_MAX;
    bool are_kernels = conflict->first.side.kernel && conflict->second.side.kernel;
    return queued < QUEUED_MAX / 2 &&
           turns_taken < (are_kernels ? UNLIKELY_TURNS_MAX : UNLIKELY_TURNS_WITH_CALL_MAX);
}

void cw_conflict_add(const struct cw_conflict *conflict)
{
    const struct cw_party *first = &conflict->first, *second = &conflict->second;
    uint64_t place[] = {first->side.stack,  (uint64_t)first->side.kernel,  first->use.origin,
                        second->side.stack, (uint64_t)second->side.kernel, second->use.origin};
    uint64_t hash = cw_hash(place, sizeof place);
    struct cw_turns *turn = &turns[hash % PLACES];
    uint16_t tag = (uint16_t)(hash / PLACES);
    if (turn->tag != tag && !(turn->count && cw_is_unlikely(conflict)))
        *turn = (struct cw_turns){tag, 0};
    struct cw_conflict *copy =
        turn->tag == tag && has_room(conflict, turn->count) ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return;
    turn->count++;
    *copy = *conflict;
    copy->turns = turn;
    cw_run_hold(first->run);
    cw_run_hold(second->run);
    DL_APPEND(queue, copy);
    queued++;
}

static void take_off(struct cw_conflict *conflict)
{
    DL_DELETE(queue, conflict); /* NOLINT(clang-analyzer-core.NullDereference) */
    queued--;
}

static void release(struct cw_conflict *conflict)
{
    cw_run_release(conflict->first.run);
    cw_run_release(conflict->second.run);
    free(conflict);
}

void cw_conflicts_forget(const struct cw_slab *slab, bool has_changed)
{
    struct cw_conflict *conflict, *next;
    DL_FOREACH_SAFE (queue, conflict, next) {
        const struct cw_run *first = conflict->first.run, *second = conflict->second.run;
        if ((has_changed || !conflict->in_graph) &&
            ((first && first->slab == slab) || (second && second->slab == slab))) {
            conflict->turns->count -= conflict->turns->count > 0;
            take_off(conflict);
            release(conflict);
        }
    }
}

static void find_footprints(const struct cw_conflict *conflict, const struct cw_party *party,
                            struct cw_party_footprints *found)
{
    if (party->run && !is_blind(party)) {
        cw_read_footprints(party, found);
        return;
    }
    found->count = 1;
    found->list[0] = (struct cw_party_footprint){
        known_span(conflict, party), party->side.action, .exact = true, .dense = true,
        .density = !is_blind(party) && !cw_span_has_gaps(&party->span)};
}

static struct cw_race_side side_of(const struct cw_party *party,
                                   const struct cw_party_footprint *footprint)
{
    struct cw_race_side side = party->side;
    side.action = footprint->action;
    if (!is_blind(party)) {
        side.first = footprint->span.first;
        side.end = footprint->span.end;
    }
    if (footprint->site)
        side.stack = cw_site_stack(footprint->site, side.stack);
    return side;
}

/* Such a pair earns at most a warning, whatever its footprints show. */
static bool is_only_suspected(const struct cw_conflict *conflict)
{
    return is_blind(&conflict->first) || is_blind(&conflict->second) || conflict->may_be_ordered;
}

static uint64_t first_in_both(const struct cw_party_footprint *a,
                              const struct cw_party_footprint *b)
{
    return a->span.first > b->span.first ? a->span.first : b->span.first;
}

/* Unknown if the two may have had different blocks at this address, which CUDA orders. */
static struct cw_block_facts block_at(const struct cw_conflict *conflict, uint64_t address)
{
    if (conflict->block.known)
        return conflict->block;
    cw_lock();
    const struct cw_block *block = cw_block_around(address);
    struct cw_block_facts facts =
        cw_facts_of(block && block->serial <= conflict->last_serial ? block : NULL);
    cw_unlock();
    facts.freed = false;
    return facts;
}

static void describe(const struct cw_conflict *conflict, const struct cw_party_footprint *a,
                     const struct cw_party_footprint *b, enum cw_certainty certainty,
                     const struct cw_block_facts *block, struct cw_finding *finding)
{
    struct cw_race_side first = side_of(&conflict->first, a),
                        second = side_of(&conflict->second, b);
    enum cw_race_doubt doubt = is_blind(&conflict->first) || is_blind(&conflict->second)
                                   ? CW_DOUBT_NO_PTX
                               : certainty != CW_CERTAIN  ? CW_DOUBT_BYTES
                               : conflict->may_be_ordered ? CW_DOUBT_FLAGS
                                                          : CW_NO_DOUBT;
    *finding =
        (struct cw_finding){.call = second.call, .stack = second.stack, .range = conflict->range};
    CW_FOUND(finding, kernel_race, first, second, doubt, conflict->reused);
    if (first.action >= CW_ALLOCATES || second.action >= CW_ALLOCATES)
        finding->rule = CW_RULE_STREAM_ORDER;
    if (doubt)
        cw_finding_doubt(finding);
    finding->kernel = second.kernel;
    finding->in_graph = conflict->in_graph;
    finding->address = first_in_both(a, b);
    finding->block = *block;
}

static bool judge(const struct cw_conflict *conflict, struct cw_finding *finding)
{
    static struct cw_party_footprints firsts, seconds; /* under CW_LOCK_VERDICTS */
    find_footprints(conflict, &conflict->first, &firsts);
    if (firsts.count)
        find_footprints(conflict, &conflict->second, &seconds);
    enum cw_certainty best = CW_APART;
    const struct cw_party_footprint *pair[2];
    struct cw_block_facts block;
    for (const struct cw_party_footprint *a = firsts.list; a < firsts.list + firsts.count; a++) {
        for (const struct cw_party_footprint *b = seconds.list; b < seconds.list + seconds.count;
             b++) {
            enum cw_certainty certainty = cw_compare_footprints(a, b);
            if (certainty <= best)
                continue;
            struct cw_block_facts there = block_at(conflict, first_in_both(a, b));
            if (there.known) {
                best = certainty;
                block = there;
                pair[0] = a;
                pair[1] = b;
            }
        }
    }
    if (best)
        describe(conflict, pair[0], pair[1], best, &block, finding);
    return best;
}

static bool is_ready(const struct cw_party *party)
{
    return !party->run || is_blind(party) || cw_run_has_run(party->run);
}

static struct cw_conflict *take_ready(void)
{
    struct cw_conflict *conflict, *next, *ready = NULL;
    cw_lock();
    DL_FOREACH_SAFE (queue, conflict, next) {
        if (is_ready(&conflict->first) && is_ready(&conflict->second)) {
            take_off(conflict);
            DL_APPEND(ready, conflict);
        }
    }
    cw_unlock();
    return ready;
}

void cw_conflicts_judge(void)
{
    if (!queued)
        return;
    struct cw_deferred *found = NULL;
    cw_marks_poll();
    cw_acquire(CW_LOCK_VERDICTS);
    for (struct cw_conflict *conflict = take_ready(), *next; conflict; conflict = next) {
        next = conflict->next;
        struct cw_moment first = conflict->first.moment, second = conflict->second.moment;
        struct explained *until = &explained_until[first.lane][second.lane];
        struct cw_finding finding;
        uint64_t explained = is_only_suspected(conflict) ? until->by_any : until->by_error;
        if (first.tick > explained && judge(conflict, &finding) &&
            (!finding.doubted || first.tick > until->by_any)) {
            cw_defer(&found, &finding);
            *until =
                (struct explained){finding.doubted ? until->by_error : second.tick, second.tick};
            explained_until[second.lane][first.lane] = *until;
        }
        cw_lock();
        release(conflict);
        cw_unlock();
    }
    cw_release(CW_LOCK_VERDICTS);
    cw_report_deferred(found);
}
