#include "checks/kernels/footprints.h"

#include "checks/kernels/verdicts.h"
#include "model/hazards.h"

static bool changes(enum cw_action action)
{
    return action != CW_READS && action != CW_USES;
}

bool cw_are_hazard(const struct cw_span *a, enum cw_action a_action, const struct cw_span *b,
                   enum cw_action b_action)
{
    return !(a_action == CW_UPDATES && b_action == CW_UPDATES) &&
           cw_is_hazard(a, changes(a_action), b, changes(b_action));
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

/* A loaded pointer may be another in each thread, so nothing is known between a range's ends. */
static void keep_only_ends(struct cw_party_footprints *found)
{
    for (unsigned i = 0, count = found->count; i < count; i++) {
        struct cw_party_footprint whole = found->list[i],
                                  end = {.action = whole.action, .site = whole.site, .exact = true};
        end.span = cw_span_of(whole.span.first, 1);
        found->list[i] = end;
        end.span = cw_span_of(whole.span.end - 1, 1);
        found->list[found->count++] = end;
    }
}

void cw_read_footprints(const struct cw_party *party, struct cw_party_footprints *found)
{
    const struct cw_run *run = party->run;
    const struct cw_ptx_twin *facts = run->twin->facts;
    const struct cw_site_record *records =
        run->function ? cw_slab_fetch(run->slab, run->position, facts->site_count) : NULL;
    struct cw_reach sums[CW_FOOTPRINTS_MAX];
    found->count = 0;
    for (uint32_t i = 0; records && i < facts->site_count; i++) {
        const struct cw_ptx_site *site = &facts->sites[i];
        struct cw_reach inside = cw_ptx_inside(facts, records, i);
        if (!inside.end || !is_of_use(facts, site, &inside, &party->use))
            continue;
        unsigned place = 0;
        while (place < found->count && !cw_sites_are_alike(found->list[place].site, site))
            place++;
        if (place == CW_FOOTPRINTS_MAX)
            continue;
        if (place == found->count)
            sums[found->count++] = (struct cw_reach){0};
        cw_reach_add(&sums[place], &inside);
        uint64_t first = ~sums[place].inverted_begin, bytes = sums[place].end - first;
        found->list[place] =
            (struct cw_party_footprint){cw_span_of(first, bytes), cw_site_action(site), site,
                                        .dense = sums[place].bytes * sampling_factor(run) >= bytes,
                                        .density = density_of(run, sums[place].bytes, bytes)};
    }
    if (party->use.loaded)
        keep_only_ends(found);
}

static bool holds_an_end(const struct cw_party_footprint *holder,
                         const struct cw_party_footprint *other)
{
    struct cw_span first = cw_span_of(other->span.first, 1),
                   last = cw_span_of(other->span.end - 1, 1);
    return cw_spans_overlap(&holder->span, &first) || cw_spans_overlap(&holder->span, &last);
}

/* Idle threads at the grid's edge make a range look thinner than it is: by one of the eight sampled
 * blocks in 1D, and by up to half of them otherwise. Ranges that are each over half full cannot
 * interleave, but one could lie in a hole of the other. */
static bool are_too_dense_to_interleave(const struct cw_party_footprint *a,
                                        const struct cw_party_footprint *b)
{
    bool is_nested = (a->span.first < b->span.first) != (a->span.end < b->span.end);
    double least = is_nested ? 7.0 / 8 : 9.0 / 16;
    return a->density >= least && b->density >= least;
}

/* Ranges that overlap may interleave, as the columns of a matrix or the slots of a cache do. */
enum cw_certainty cw_compare_footprints(const struct cw_party_footprint *a,
                                        const struct cw_party_footprint *b)
{
    if (!cw_are_hazard(&a->span, a->action, &b->span, b->action))
        return CW_APART;
    if ((a->exact && (b->exact || holds_an_end(a, b))) || (b->exact && holds_an_end(b, a)) ||
        (!a->exact && !b->exact && (a->span.first == b->span.first || a->span.end == b->span.end)))
        return CW_CERTAIN;
    return are_too_dense_to_interleave(a, b) || (a->dense && (b->dense || holds_an_end(a, b))) ||
                   (b->dense && holds_an_end(b, a))
               ? CW_LIKELY
               : CW_APART;
}
