#include "checks/zones/damage.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "checks/kernels/misses.h"
#include "device/kernels.h"
#include "device/launches.h"
#include "process/findings.h"

enum {
    NEIGHBOUR_STEP = 256,
    NEIGHBOURS_WITHIN = 4096 /* the most that the driver leaves between chunks that adjoin */
};

struct cw_damage {
    struct cw_block_facts block;
    uint64_t base, end;
    struct cw_corruption before, after;
    struct cw_suspects suspects;
    bool by_host, shared;
    struct cw_damage *next;
};

static struct cw_corruption find_corruption(const unsigned char *zone, uint32_t length,
                                            bool is_before)
{
    if (!length || (zone[0] == CW_ZONE_BYTE && !memcmp(zone, zone + 1, length - 1)))
        return (struct cw_corruption){0};
    uint32_t first = 0, end = length;
    while (first < length && zone[first] == CW_ZONE_BYTE)
        first++;
    while (end > first && zone[end - 1] == CW_ZONE_BYTE)
        end--;
    if (first == end)
        return (struct cw_corruption){0};
    struct cw_corruption corruption = {is_before ? length - end : first,
                                       is_before ? length - first : end, false};
    corruption.through = corruption.reach + sizeof(uint64_t) > length;
    return corruption;
}

bool cw_damage_find(struct cw_chunk *chunk, const unsigned char *before, const unsigned char *after,
                    const struct cw_launch_ref *sole, struct cw_damage **found)
{
    struct cw_damage seen = {.before = find_corruption(before, chunk->before, true),
                             .after = find_corruption(after, chunk->after, false)};
    if (!seen.before.reach && !seen.after.reach)
        return false;
    struct cw_damage *damage = chunk->excused ? NULL : malloc(sizeof *damage);
    if (damage) {
        *damage = seen;
        damage->block = cw_facts_of(chunk->block);
        damage->block.freed = false; /* its free has no part in this */
        damage->base = chunk->base;
        damage->end = chunk->base + chunk->size;
        damage->suspects = sole ? (struct cw_suspects){{*sole}, 1, false} : chunk->suspects;
        damage->by_host = cw_chunk_is_on_host(chunk) && chunk->born_at == cw_launch_count;
        damage->shared = chunk->shared;
        LL_APPEND(*found, damage);
    }
    chunk->spilled |=
        damage && damage->suspects.count && (seen.before.through || seen.after.through);
    cw_chunk_excuse(chunk);
    return true;
}

static bool spilled_from(const struct cw_damage *damage, const struct cw_corruption *corruption,
                         uint64_t edge, int64_t step)
{
    const struct cw_chunk *neighbour = NULL;
    for (int i = 0; corruption->through && !neighbour && i < NEIGHBOURS_WITHIN / NEIGHBOUR_STEP;
         i++)
        neighbour = cw_chunk_holding(edge + (uint64_t)(i * step));
    if (!neighbour)
        return false;
    if (neighbour->blamed)
        return true;
    /* Its finding is still to come, and is the likelier one. */
    return (neighbour->suspects.count || neighbour->spilled) &&
           (!damage->suspects.count || corruption->nearest >= sizeof(uint64_t));
}

/* A long overrun goes on into the next chunk, and is still one mistake. */
static bool came_from_neighbour(const struct cw_damage *damage)
{
    cw_lock();
    bool spilled = spilled_from(damage, &damage->before, damage->base - 1, -NEIGHBOUR_STEP) ||
                   spilled_from(damage, &damage->after, damage->end, NEIGHBOUR_STEP);
    struct cw_chunk *chunk = cw_chunk_holding(damage->base);
    if (chunk)
        chunk->blamed = spilled ? damage->before.through && damage->after.through
                                : damage->before.through || damage->after.through;
    cw_unlock();
    return spilled;
}

static int later_first(const void *left, const void *right)
{
    const struct cw_launch_ref *a = left, *b = right;
    return (a->number < b->number) - (a->number > b->number);
}

static void report(struct cw_damage *damage)
{
    struct cw_suspects *suspects = &damage->suspects;
    bool named = suspects->count == 1 && !suspects->more;
    struct cw_finding finding = {.call = named ? suspects->list->call : damage->block.call,
                                 .stack = named ? suspects->list->stack : damage->block.stack};
    CW_FOUND(&finding, damaged_zones, damage->before, damage->after, {.more = suspects->more},
             damage->by_host, damage->shared);
    if (damage->by_host)
        finding.rule = CW_RULE_HOST_OVERFLOW;
    finding.block = damage->block;
    finding.address = damage->after.reach
                          ? damage->block.address + damage->block.bytes + damage->after.nearest
                          : damage->block.address - damage->before.reach;
    finding.kernel = named ? suspects->list->kernel->symbol : NULL;
    qsort(suspects->list, suspects->count, sizeof *suspects->list, later_first);
    for (unsigned i = 0; i < suspects->count; i++)
        cw_candidates_add(&finding.damaged_zones.suspects, suspects->list[i].kernel->symbol,
                          suspects->list[i].stack);
    cw_finding_report(&finding);
}

/* A twin may have told of the access itself, with its line. */
static bool is_explained(const struct cw_damage *damage)
{
    cw_misses_judge(CW_ALL_MISSES);
    cw_lock();
    const struct cw_chunk *chunk = cw_chunk_holding(damage->base);
    bool explained = chunk && chunk->explained;
    cw_unlock();
    return explained;
}

void cw_damage_report(struct cw_damage *found)
{
    while (found) {
        struct cw_damage *next = found->next;
        if (!is_explained(found) && !came_from_neighbour(found))
            report(found);
        free(found);
        found = next;
    }
}
