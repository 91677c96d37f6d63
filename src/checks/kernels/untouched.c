#include "checks/kernels/untouched.h"

#include "checks/kernels/misses.h"
#include "checks/zones/chunks.h"
#include "driver/queries.h"

enum {
    /* Of a twin. Each costs a download of its records, and a placeholder that it never reads earns
     * one at every launch. */
    SUSPICIONS_MAX = 16
};

/* Serial numbers: of the last block whose address may be on its way to the device, and of the last
 * that a kernel may have written for that reason. */
static _Atomic uint64_t escaping, escaped;

void cw_addresses_may_escape(void)
{
    atomic_store_explicit(&escaping, cw_process.model.last_serial, memory_order_relaxed);
}

void cw_memory_may_be_written(void)
{
    cw_addresses_may_escape();
    escaped = escaping;
}

/* Through another argument; or by other threads, with a flag to order the two. */
static bool may_be_written_in_launch(const struct cw_run *run, const struct cw_origin_facts *origin)
{
    for (const struct cw_origin_facts *other = run->origins;
         other < run->origins + run->origin_count; other++) {
        if (other == origin ? origin->actions & 1U << CW_WRITES && run->twin->signals
                            : other->serial == origin->serial && other->actions & ~(1U << CW_READS))
            return true;
    }
    return false;
}

/* By a graph, another process, or a device such as a network card, which asks for SYNC_MEMOPS. */
static bool may_be_written_from_outside(uint64_t address)
{
    cw_lock();
    const struct cw_block *whole = cw_block_around(address);
    const struct cw_chunk *chunk = cw_chunk_of(whole);
    bool may = !whole || whole->flags & CW_BLOCK_GRAPH_POOL || cw_host_can_reach(whole) ||
               (chunk ? chunk->shared : !(whole->flags & CW_BLOCK_HAS_TENSORS));
    cw_unlock();
    return may || cw_address_has_sync_memops(address);
}

static bool is_tensor(const struct cw_run *run, uint32_t pointer)
{
    return run->origins[pointer].block.kind == CW_MEMORY_TENSOR;
}

/* A block of CUDA's is filled with the poison, which tells more wherever it shows. */
static bool is_suspect(const struct cw_run *run, const struct cw_ptx_site *site, uint32_t pointer)
{
    return site->is_first_read && site->index == pointer &&
           (is_tensor(run, pointer) || !site->finds_poison);
}

static void suspect(struct cw_run *run, uint32_t pointer)
{
    const struct cw_ptx_twin *facts = run->twin->facts;
    const struct cw_origin_facts *origin = &run->origins[pointer];
    if (!origin->untouched || origin->actions == 1U << CW_WRITES || origin->serial <= escaped ||
        run->twin->suspicions >= SUSPICIONS_MAX)
        return;
    uint32_t site = 0;
    while (site < facts->site_count && !is_suspect(run, &facts->sites[site], pointer))
        site++;
    if (site == facts->site_count || may_be_written_in_launch(run, origin))
        return;
    run->twin->suspicions++;
    if (!may_be_written_from_outside(origin->block.address))
        cw_misses_add(
            &(struct cw_miss_report){.launch = run->id, .site = site, .miss = CW_MISS_UNTOUCHED});
}

void cw_untouched_see_launch(struct cw_run *run)
{
    for (uint32_t i = 0; run && run->function && i < run->twin->facts->pointer_count; i++)
        suspect(run, i);
    uint64_t serial = escaping;
    if (serial > escaped)
        escaped = serial;
}

bool cw_untouched_find_access(const struct cw_evidence *evidence, struct cw_miss_report *report)
{
    struct cw_twin *twin = evidence->run->twin;
    const struct cw_ptx_twin *facts = twin->facts;
    uint32_t pointer = facts->sites[report->site].index;
    bool found = false;
    for (uint32_t i = 0; evidence->records && i < facts->site_count; i++) {
        const struct cw_ptx_site *site = &facts->sites[i];
        if (cw_site_origin(facts, site) != (int)pointer)
            continue;
        /* The poison has told more, and its finding stands for this twin's later launches. */
        if (evidence->records[i].claimed & 1U << CW_MISS_POISON) {
            twin->suspicions = SUSPICIONS_MAX;
            return false;
        }
        struct cw_reach inside = cw_ptx_inside(facts, evidence->records, i);
        if (inside.end && site->finds_poison && !is_tensor(evidence->run, pointer))
            return false; /* it has met other bytes than the poison */
        if (found || !is_suspect(evidence->run, site, pointer) || !inside.end)
            continue;
        found = true;
        report->site = i;
        report->width = site->width;
        report->address = ~inside.inverted_begin;
    }
    return found;
}
