#include "checks/zones/damage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "device/kernels.h"
#include "device/launches.h"
#include "model/describe.h"
#include "process/findings.h"

enum {
    NEIGHBOUR_STEP = 256,
    NEIGHBOURS_WITHIN = 4096 /* the most that the driver leaves between chunks that adjoin */
};

/* The changed bytes of one zone, by their distance from the block: the nearest byte is at 0. */
struct corruption {
    uint32_t nearest, reach;
    bool through; /* to the zone's far edge */
};

struct cw_damage {
    struct cw_block block;
    uint64_t base, end;
    struct corruption before, after;
    struct cw_suspects suspects;
    bool by_host, shared;
    struct cw_damage *next;
};

static struct corruption find_corruption(const unsigned char *zone, uint32_t length, bool is_before)
{
    if (!length || (zone[0] == CW_ZONE_BYTE && !memcmp(zone, zone + 1, length - 1)))
        return (struct corruption){0};
    uint32_t first = 0, end = length;
    while (first < length && zone[first] == CW_ZONE_BYTE)
        first++;
    while (end > first && zone[end - 1] == CW_ZONE_BYTE)
        end--;
    if (first == end)
        return (struct corruption){0};
    struct corruption corruption = {is_before ? length - end : first,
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
        damage->block = *chunk->block;
        damage->block.shape = NULL;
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

static bool spilled_from(const struct cw_damage *damage, const struct corruption *corruption,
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

static void set_headline(struct cw_finding *finding, const struct cw_damage *damage)
{
    const struct cw_suspects *suspects = &damage->suspects;
    const struct corruption *corruption = damage->after.reach ? &damage->after : &damage->before;
    char who[CW_TEXT_MAX] = "a kernel";
    if (suspects->count == 1 && !suspects->more)
        snprintf(who, sizeof who, "kernel %s", CW_KERNEL_NAME(suspects->list->kernel));
    else if (!suspects->count &&
             (damage->block.kind == CW_MEMORY_PINNED || damage->block.kind == CW_MEMORY_MANAGED))
        snprintf(who, sizeof who, "%s", damage->by_host ? "the CPU" : "a kernel or the CPU");
    cw_finding_set(finding, damage->by_host ? CW_RULE_HOST_OVERFLOW : CW_RULE_KERNEL_OVERFLOW,
                   "%s wrote %s%s %s of %s", who, corruption->through ? "at least " : "",
                   CW_BYTES(corruption->reach),
                   damage->after.reach ? "past the end" : "before the start",
                   CW_A(cw_memory_noun(damage->block.kind)));
}

static void add_offsets(struct cw_finding *finding, const struct cw_damage *damage)
{
    uint64_t bytes = damage->block.bytes;
    if (damage->after.reach)
        cw_finding_add(finding, 0,
                       "The bytes at offsets %s to %s changed; the last one inside is %s.",
                       CW_NUMBER(bytes + damage->after.nearest),
                       CW_NUMBER(bytes + damage->after.reach - 1), CW_NUMBER(bytes - 1));
    if (damage->before.reach)
        cw_finding_add(finding, 0, "The bytes at offsets -%s to -%s changed.",
                       CW_NUMBER(damage->before.reach), CW_NUMBER(damage->before.nearest + 1));
}

static int later_first(const void *left, const void *right)
{
    const struct cw_launch_ref *a = left, *b = right;
    return (a->number < b->number) - (a->number > b->number);
}

static void add_suspects(struct cw_finding *finding, struct cw_suspects *suspects)
{
    qsort(suspects->list, suspects->count, sizeof *suspects->list, later_first);
    for (unsigned i = 0; i < suspects->count; i++)
        cw_finding_add(finding, suspects->list[i].stack, "%s kernel %s, launched",
                       i ? "And to" : "Since its last clean check, the block was given to",
                       CW_KERNEL_NAME(suspects->list[i].kernel));
    cw_finding_add(finding, 0, "%sTo name the one kernel, add --check-each-launch.",
                   suspects->more ? "Earlier kernels were given it too. " : "");
}

static void report(struct cw_damage *damage)
{
    struct cw_suspects *suspects = &damage->suspects;
    bool named = suspects->count == 1 && !suspects->more;
    struct cw_finding finding = {.call = named ? suspects->list->call : damage->block.call,
                                 .stack = named ? suspects->list->stack : damage->block.stack};
    set_headline(&finding, damage);
    add_offsets(&finding, damage);
    damage->block.life = CW_LIVE; /* its free has no part in this */
    cw_describe_block(&finding, NULL, &damage->block);
    if (named)
        cw_finding_add(&finding, 0,
                       "No other kernel was given the block since its last clean check.");
    else if (suspects->count)
        add_suspects(&finding, suspects);
    else if (!damage->by_host)
        cw_finding_add(&finding, 0,
                       "No kernel had the block among its arguments since its last clean check: "
                       "the pointer came through other memory%s, or from another block's overrun.",
                       damage->shared ? ", to another process" : "");
    cw_finding_report(&finding);
}

void cw_damage_report(struct cw_damage *found)
{
    while (found) {
        struct cw_damage *next = found->next;
        if (!came_from_neighbour(found))
            report(found);
        free(found);
        found = next;
    }
}
