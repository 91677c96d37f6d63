#include "checks/kernels/conflicts.h"

#include <stdlib.h>
#include <utlist.h>

#include "checks/kernels/verdicts.h"
#include "device/marks.h"
#include "model/hazards.h"
#include "process/findings.h"
#include "process/process.h"

enum {
    QUEUED_MAX = 512,
    FOOTPRINTS_MAX = 64,
    /* Two places in a loop meet again and again. After this many turns nothing new is expected. */
    TURNS_MAX = 16,
    PLACES = 1 << 15
};

/* The bytes that one site, or one call, is known to have reached: the first and the last for sure.
 */
struct footprint {
    struct cw_span span;
    enum cw_action action;
    const struct cw_ptx_site *site;
    bool exact; /* it reached every byte of the span */
    bool dense; /* or made enough accesses to have done so */
    /* The share of the span that its accesses would cover; 0 for a call with gaps or a guess. */
    double density;
};

struct footprints {
    unsigned count;
    struct footprint list[FOOTPRINTS_MAX];
};

/* Under the model's lock. */
static struct cw_conflict *queue;
static atomic_uint queued;
/* By a hash of two places. A new pair takes over the count of an old one. */
static struct cw_turns {
    uint16_t tag, count;
} turns[PLACES];
/* One missing wait is one finding: for two lanes, the tick up to which it stands for all. A
 * warning stands only for other warnings. */
static struct explained {
    uint64_t by_error, by_any;
} explained_until[CW_LANES][CW_LANES];

static bool changes(enum cw_action action)
{
    return action != CW_READS && action != CW_USES;
}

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
    return (struct cw_use){facts->block.address, facts->block.bytes,
                           facts->pointer,       origin,
                           facts->actions,       cw_memory_is_tensor(facts->block.kind),
                           !run->twin->facts};
}

struct cw_party cw_party_of(struct cw_run *run, struct cw_use use,
                            const struct cw_launch_ref *launch)
{
    return (struct cw_party){run, use, cw_span_of(use.first, use.bytes),
                             .side = {use.actions & 1U << CW_WRITES ? CW_WRITES : CW_USES,
                                      launch->call, launch->stack,
                                      .kernel = launch->kernel->symbol}};
}

static bool are_hazard(const struct cw_span *a, enum cw_action a_action, const struct cw_span *b,
                       enum cw_action b_action)
{
    return !(a_action == CW_UPDATES && b_action == CW_UPDATES) &&
           cw_is_hazard(a, changes(a_action), b, changes(b_action));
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
            if (are_hazard(&first, __builtin_ctz(a), &second, __builtin_ctz(b)))
                return true;
        }
    }
    return false;
}

void cw_conflict_add(const struct cw_conflict *conflict)
{
    const struct cw_party *first = &conflict->first, *second = &conflict->second;
    uint64_t place[] = {first->side.stack,  (uint64_t)first->side.kernel,  first->use.origin,
                        second->side.stack, (uint64_t)second->side.kernel, second->use.origin};
    uint64_t hash = cw_hash(place, sizeof place);
    struct cw_turns *turn = &turns[hash % PLACES];
    if (turn->tag != (uint16_t)(hash / PLACES))
        *turn = (struct cw_turns){(uint16_t)(hash / PLACES), 0};
    struct cw_conflict *copy =
        queued < QUEUED_MAX && turn->count < TURNS_MAX ? malloc(sizeof *copy) : NULL;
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

/* How many of the launch's blocks each sampled one stands for. */
static uint64_t sampling_factor(const struct cw_run *run)
{
    uint64_t sampled = 2 * (uint64_t)run->sampled_blocks;
    return (cw_volume(run->shape.grid) + sampled - 1) / sampled;
}

static double density_of(const struct cw_run *run, uint64_t reached, uint64_t bytes)
{
    double factor = (double)cw_volume(run->shape.grid) / (2.0 * run->sampled_blocks);
    return (double)reached * (factor > 1 ? factor : 1) / (double)bytes;
}

/* A site with two pointers counts if it kept to the block of this one. */
static bool is_of_use(const struct cw_ptx_twin *facts, const struct cw_ptx_site *site,
                      const struct cw_reach *reach, const struct cw_use *use)
{
    if (!site->alternative)
        return cw_site_origin(facts, site) == (int)use->origin;
    return (site->index == use->origin || site->alternative == use->origin) &&
           ~reach->inverted_begin >= use->first && reach->end <= use->first + use->bytes;
}

static void add_sites(const struct cw_party *party, struct footprints *found)
{
    const struct cw_run *run = party->run;
    const struct cw_ptx_twin *facts = run->twin->facts;
    const struct cw_site_record *records =
        run->function ? cw_slab_fetch(run->slab, run->position, facts->site_count) : NULL;
    struct cw_reach sums[FOOTPRINTS_MAX];
    for (uint32_t i = 0; records && i < facts->site_count; i++) {
        const struct cw_ptx_site *site = &facts->sites[i];
        struct cw_reach inside = cw_ptx_inside(facts, records, i);
        if (!inside.end || !is_of_use(facts, site, &inside, &party->use))
            continue;
        unsigned place = 0;
        while (place < found->count && !cw_sites_are_alike(found->list[place].site, site))
            place++;
        if (place == FOOTPRINTS_MAX)
            continue;
        if (place == found->count)
            sums[found->count++] = (struct cw_reach){0};
        cw_reach_add(&sums[place], &inside);
        uint64_t first = ~sums[place].inverted_begin, bytes = sums[place].end - first;
        found->list[place] =
            (struct footprint){cw_span_of(first, bytes), cw_site_action(site), site,
                               .dense = sums[place].bytes * sampling_factor(run) >= bytes,
                               .density = density_of(run, sums[place].bytes, bytes)};
    }
}

static void find_footprints(const struct cw_conflict *conflict, const struct cw_party *party,
                            struct footprints *found)
{
    found->count = 0;
    if (party->run && !is_blind(party))
        add_sites(party, found);
    else
        found->list[found->count++] = (struct footprint){
            known_span(conflict, party), party->side.action, .exact = true, .dense = true,
            .density = !is_blind(party) && !cw_span_has_gaps(&party->span)};
}

static bool holds_an_end(const struct footprint *holder, const struct footprint *other)
{
    struct cw_span first = cw_span_of(other->span.first, 1),
                   last = cw_span_of(other->span.end - 1, 1);
    return cw_spans_overlap(&holder->span, &first) || cw_spans_overlap(&holder->span, &last);
}

/* Idle threads at the grid's edge make a range look thinner than it is: by one of the eight sampled
 * blocks in 1D, and by up to half of them otherwise. Ranges that are each over half full cannot
 * interleave, but one could lie in a hole of the other. */
static bool are_too_dense_to_interleave(const struct footprint *a, const struct footprint *b)
{
    bool is_nested = (a->span.first < b->span.first) != (a->span.end < b->span.end);
    double least = is_nested ? 7.0 / 8 : 9.0 / 16;
    return a->density >= least && b->density >= least;
}

enum certainty {
    APART,
    LIKELY,
    CERTAIN
};

/* Ranges that overlap may interleave, as the columns of a matrix or the slots of a cache do. */
static enum certainty compare(const struct footprint *a, const struct footprint *b)
{
    if (!are_hazard(&a->span, a->action, &b->span, b->action))
        return APART;
    if ((a->exact && (b->exact || holds_an_end(a, b))) || (b->exact && holds_an_end(b, a)) ||
        (!a->exact && !b->exact && (a->span.first == b->span.first || a->span.end == b->span.end)))
        return CERTAIN;
    return are_too_dense_to_interleave(a, b) || (a->dense && (b->dense || holds_an_end(a, b))) ||
                   (b->dense && holds_an_end(b, a))
               ? LIKELY
               : APART;
}

static struct cw_race_side side_of(const struct cw_party *party, const struct footprint *footprint)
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

static void describe(const struct cw_conflict *conflict, const struct footprint *a,
                     const struct footprint *b, enum certainty certainty,
                     struct cw_finding *finding)
{
    struct cw_race_side first = side_of(&conflict->first, a),
                        second = side_of(&conflict->second, b);
    enum cw_race_doubt doubt = is_blind(&conflict->first) || is_blind(&conflict->second)
                                   ? CW_DOUBT_NO_PTX
                               : certainty != CERTAIN     ? CW_DOUBT_BYTES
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
    finding->address = a->span.first > b->span.first ? a->span.first : b->span.first;
    finding->block = conflict->block;
}

static bool judge(const struct cw_conflict *conflict, struct cw_finding *finding)
{
    static struct footprints firsts, seconds; /* under CW_LOCK_VERDICTS */
    find_footprints(conflict, &conflict->first, &firsts);
    if (firsts.count)
        find_footprints(conflict, &conflict->second, &seconds);
    enum certainty best = APART;
    const struct footprint *pair[2];
    for (const struct footprint *a = firsts.list; a < firsts.list + firsts.count; a++) {
        for (const struct footprint *b = seconds.list; b < seconds.list + seconds.count; b++) {
            enum certainty certainty = compare(a, b);
            if (certainty > best) {
                best = certainty;
                pair[0] = a;
                pair[1] = b;
            }
        }
    }
    if (best)
        describe(conflict, pair[0], pair[1], best, finding);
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
