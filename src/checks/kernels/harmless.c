#include "checks/kernels/harmless.h"

#include "checks/kernels/landing.h"

enum {
    WORD_BYTES = 4,
    ARRAY_REACH = 1 << 20 /* more than all shared memory, or a thread's local memory */
};

static const struct cw_ptx_site *site_of(const struct cw_evidence *evidence)
{
    return &evidence->run->twin->facts->sites[evidence->report->site];
}

/* CUDA has no atomics for single bytes, and few for pairs. So libcu++, PyTorch and others take the
 * word around them, and leave its other bytes as they are. They may read that word first. */
static bool may_serve_a_narrow_atomic(const struct cw_ptx_twin *facts,
                                      const struct cw_ptx_site *own)
{
    if (own->action != CW_PTX_READ)
        return own->spares_bytes && own->width && own->width <= WORD_BYTES;
    if (own->width != WORD_BYTES)
        return own->width == WORD_BYTES / 2 && own->synchronizes;
    for (const struct cw_ptx_site *site = facts->sites; site < facts->sites + facts->site_count;
         site++) {
        if (site->swaps && site->width == WORD_BYTES &&
            (site->origin == CW_FROM_UNKNOWN || site->alternative ||
             cw_sites_share_origin(site, own)))
            return true;
    }
    return false;
}

static bool is_partly_inside(const struct cw_evidence *evidence,
                             const struct cw_origin_facts *origin, uint64_t address)
{
    const struct cw_miss_report *report = evidence->report;
    uint32_t width = site_of(evidence)->width;
    struct cw_block_facts object = {.address = CW_ARRAY_BASE, .bytes = report->array_bytes};
    if (site_of(evidence)->origin < CW_FROM_SHARED) {
        if (report->miss == CW_MISS_BOUNDS && origin &&
            address + width - origin->block.address < origin->block.bytes + width)
            object = origin->block;
        else if (cw_land(evidence->run, address, 1, &object) != CW_IN_BLOCK)
            return false;
        if (address % width)
            return false;
    }
    uint64_t end = object.address + object.bytes;
    return address < end && address + width > object.address &&
           (address < object.address || address + width > end);
}

/* A length such as `end - cursor`, in a form that the rewriter takes for an address, lends an
 * array's origin to the pointer that it is added to. An access that really is so far from its array
 * ends the kernel. */
static bool was_in_another_space(const struct cw_evidence *evidence)
{
    const struct cw_ptx_site *site = site_of(evidence);
    int64_t offset = (int64_t)(evidence->report->address - CW_ARRAY_BASE);
    return site->origin >= CW_FROM_SHARED && site->is_generic &&
           (offset > ARRAY_REACH || offset < -ARRAY_REACH) && !evidence->faulted;
}

bool cw_is_narrow_atomic(const struct cw_evidence *evidence, const struct cw_origin_facts *origin,
                         uint64_t address)
{
    return may_serve_a_narrow_atomic(evidence->run->twin->facts, site_of(evidence)) &&
           is_partly_inside(evidence, origin, address);
}

bool cw_miss_is_harmless(const struct cw_evidence *evidence, const struct cw_origin_facts *origin,
                         const struct cw_kernel_access *access)
{
    return was_in_another_space(evidence) ||
           (cw_is_narrow_atomic(evidence, origin, evidence->report->address) &&
            cw_is_narrow_atomic(evidence, origin, access->first) &&
            cw_is_narrow_atomic(evidence, origin, access->end - access->width));
}
