#include "checks/kernels/landing.h"

#include "checks/zones/chunks.h"

enum {
    CLEARLY_NEARER = 4 /* times */
};

enum cw_landing cw_land(const struct cw_run *run, uint64_t address, uint32_t width,
                        struct cw_block_facts *facts)
{
    const struct cw_block *block = cw_block_around(address);
    const struct cw_chunk *chunk = cw_chunk_of(block);
    *facts = cw_facts_of(block);
    if (!block)
        return CW_UNLISTED;
    if (block->serial > run->last_serial) /* a running kernel can be handed a new block */
        return CW_IN_BLOCK;
    if (chunk && chunk->state == CW_CHUNK_HELD && chunk->freed_at < run->oldest_launch)
        return CW_IN_FREED;
    if (!chunk)
        return block->life == CW_FREED ? CW_UNLISTED : CW_IN_BLOCK;
    facts->freed = false;
    return address >= block->address && address + width <= cw_block_end(block) ? CW_IN_BLOCK
                                                                               : CW_IN_ZONE;
}

/* 0 if the two overlap, and 1 if they touch. */
static uint64_t distance(const struct cw_origin_facts *origin,
                         const struct cw_kernel_access *access)
{
    uint64_t first = origin->block.address, end = first + origin->block.bytes;
    if (!origin->bounded)
        return UINT64_MAX;
    return access->first >= end   ? access->first - end + 1
           : access->end <= first ? first - access->end + 1
                                  : 0;
}

const struct cw_origin_facts *cw_origin_of_access(const struct cw_run *run,
                                                  const struct cw_ptx_site *site,
                                                  struct cw_kernel_access *access)
{
    int place = cw_site_origin(run->twin->facts, site);
    if (place < 0 || run->origins[place].loaded)
        return NULL;
    const struct cw_origin_facts *origin = &run->origins[place];
    if (site->alternative) {
        const struct cw_origin_facts *other = &run->origins[site->alternative];
        if (origin->bounded && other->bounded && origin->block.address == other->block.address)
            return origin;
        uint64_t own = distance(origin, access), others = distance(other, access);
        uint64_t near = own < others ? own : others, far = own < others ? others : own;
        origin = own < others ? origin : other;
        /* Nothing says how far a pointer without bounds is, such as one to a freed block. */
        if (near > (far == UINT64_MAX ? 0 : origin->block.bytes) || near * CLEARLY_NEARER >= far)
            return NULL;
    }
    access->argument = origin->argument;
    access->in_struct = origin->in_struct;
    return origin;
}

/* Higher if its block was not reached, and if it does not point to that block's start. */
static int doubt_of(const struct cw_origin_facts *origin, const struct cw_reach *inside)
{
    const struct cw_block_facts *block = &origin->block;
    bool was_reached = inside->end && (~inside->inverted_begin - block->address < block->bytes ||
                                       inside->end - 1 - block->address < block->bytes);
    return 2 * !was_reached + (origin->pointer != block->address);
}

void cw_learn_bias(const struct cw_run *run, const struct cw_miss_report *report,
                   const struct cw_site_record *records)
{
    struct cw_twin *twin = run->twin;
    const struct cw_ptx_site *site = &twin->facts->sites[report->site];
    int place = cw_site_origin(twin->facts, site);
    if (place < 0 || run->origins[place].loaded)
        return;
    if (site->alternative) {
        struct cw_reach inside = cw_ptx_inside(twin->facts, records, report->site);
        int lead = doubt_of(&run->origins[site->alternative], &inside) -
                   doubt_of(&run->origins[place], &inside);
        if (lead > 0 || (!lead && twin->biases[place]))
            place = (int)site->alternative;
    }
    twin->biases[place] = report->address - run->origins[place].pointer;
}
