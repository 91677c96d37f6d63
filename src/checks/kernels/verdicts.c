#include "checks/kernels/verdicts.h"

#include <string.h>

#include "checks/kernels/harmless.h"
#include "checks/kernels/landing.h"
#include "checks/zones/chunks.h"
#include "checks/zones/poison.h"
#include "device/kernels.h"
#include "process/host_memory.h"

enum {
    /* A random word equals the poison once in 2^32, so one of this many bytes about once in a
     * million launches. */
    FEW_BYTES = 16 << 10,
    EDGE_BYTES = 64
};

static struct cw_registry *const registry = &cw_process.model.registry;

struct inquiry {
    const struct cw_evidence *evidence;
    const struct cw_ptx_site *site;
    const struct cw_origin_facts *origin; /* NULL if it is unknown */
    struct cw_kernel_access access;
    bool hits_own;     /* the same line was seen inside the origin's block, too */
    bool has_several;  /* it has missed at more than one address */
    bool may_be_valid; /* an address in no block, for all that is known */
};

static bool are_same_text(const char *a, const char *b)
{
    return a == b || (a && b && !strcmp(a, b));
}

bool cw_sites_share_origin(const struct cw_ptx_site *a, const struct cw_ptx_site *b)
{
    return a->origin == b->origin && a->index == b->index && a->alternative == b->alternative &&
           are_same_text(a->array, b->array);
}

bool cw_sites_are_alike(const struct cw_ptx_site *a, const struct cw_ptx_site *b)
{
    bool alike =
        a->action == b->action && cw_sites_share_origin(a, b) && a->frame_count == b->frame_count;
    for (uint32_t i = 0; alike && i < a->frame_count; i++)
        alike = a->frames[i].line == b->frames[i].line &&
                are_same_text(a->frames[i].file, b->frames[i].file);
    return alike;
}

static struct cw_thread_facts thread_of(const struct cw_evidence *evidence,
                                        const struct cw_ptx_site *site)
{
    struct cw_thread_facts thread = {.shared_bytes = evidence->run->shape.shared_bytes};
    for (int i = 0; i < 3; i++) {
        thread.index[i] = evidence->report->thread[i];
        thread.block[i] = evidence->report->block[i];
        thread.block_size[i] = evidence->run->shape.block[i];
        thread.grid_size[i] = evidence->run->shape.grid[i];
    }
    for (uint32_t i = 0; i < site->frame_count; i++)
        thread.has_line |= site->frames[i].line != 0;
    thread.kernel_has_lines = thread.has_line || site->address_frame_count || site->frames->file;
    return thread;
}

/* Memory that is in no block and does not fault may be the device's own heap, or a variable. Where
 * there is a heap, the fault may also be another access's. */
static bool may_be_valid(const struct cw_evidence *evidence)
{
    const struct cw_miss_report *report = evidence->report;
    if (!evidence->faulted)
        return true;
    return evidence->run->twin->facts->has_heap && report->miss == CW_MISS_TABLE &&
           report->address >= CW_LOWEST_ADDRESS && report->address < CW_HIGHEST_ADDRESS &&
           cw_locate_on_host(report->address) != CW_HOST_MEMORY;
}

static struct inquiry open_inquiry(const struct cw_evidence *evidence)
{
    const struct cw_miss_report *report = evidence->report;
    const struct cw_ptx_twin *facts = evidence->run->twin->facts;
    const struct cw_ptx_site *site = &facts->sites[report->site];
    struct inquiry inquiry = {
        evidence, site,
        .access = {thread_of(evidence, site), cw_site_action(site), report->width, 0, false,
                   cw_site_address_stack(site),
                   site->origin == CW_FROM_VARIABLE ? facts->variables[site->index].symbol
                                                    : site->array,
                   report->address, report->address + report->width, .count = 0}};
    inquiry.access.from_unwritten = report->poisoned_index && site->index_site;
    if (inquiry.access.from_unwritten)
        inquiry.access.unwritten_stack = cw_site_stack(&facts->sites[site->index_site - 1], 0);
    inquiry.may_be_valid = !inquiry.access.from_unwritten && may_be_valid(evidence);
    struct cw_reach outside = {0};
    for (uint32_t i = 0; evidence->records && i < facts->site_count; i++) {
        /* With no lines, two sites that are alike may be different accesses. */
        if (i != report->site &&
            !(inquiry.access.thread.has_line && cw_sites_are_alike(site, &facts->sites[i])))
            continue;
        const struct cw_site_record *record = &evidence->records[i];
        cw_reach_add(&outside, &record->outside);
        /* With two pointers, what was inside may have come by the other. */
        if (record->outside.end && !site->alternative)
            inquiry.hits_own |= cw_ptx_inside(facts, evidence->records, i).end != 0;
    }
    inquiry.has_several = outside.end && outside.end - ~outside.inverted_begin > report->width;
    if (outside.end && report->miss <= CW_MISS_TABLE) {
        inquiry.access.first = ~outside.inverted_begin;
        inquiry.access.end = outside.end;
        inquiry.access.count = outside.bytes / cw_at_least_one(report->width);
    }
    inquiry.origin = cw_origin_of_access(evidence->run, site, &inquiry.access);
    return inquiry;
}

static void found_overrun(const struct inquiry *inquiry, uint64_t address,
                          const struct cw_block_facts *own, const struct cw_block_facts *other,
                          struct cw_finding *finding)
{
    CW_FOUND(finding, kernel_overrun, .access = inquiry->access);
    if (other && other->address != own->address && address - other->address < other->bytes)
        finding->kernel_overrun.neighbour = *other;
    finding->address = address;
    finding->block = *own;
    finding->block.freed = false;
}

/* An address in another block may have been meant: programs bias pointers, and add the distance
 * from one block to another. */
static bool judge_neighbour(const struct inquiry *inquiry, uint64_t address,
                            struct cw_block_facts *other, struct cw_finding *finding)
{
    const struct cw_block_facts *own = &inquiry->origin->block;
    const struct cw_kernel_access *access = &inquiry->access;
    uint64_t end = own->address + own->bytes;
    bool in_padding = address >= end && address < end + inquiry->origin->rounding;
    bool straddles = address < end && address + access->width > own->address;
    bool adjoins = (access->first >= own->address && access->first <= end) ||
                   (access->end >= own->address && access->end <= end);
    bool has_grown = own->kind == CW_MEMORY_MAPPING && other->kind == CW_MEMORY_MAPPING;
    /* Variables have no zones between them, and one thread alone never shows that it hits its own.
     */
    bool leaves_variable = inquiry->site->origin == CW_FROM_VARIABLE && adjoins;
    if (has_grown || (!in_padding && !straddles && !inquiry->hits_own && !leaves_variable))
        return false;
    if (cw_memory_space(own->kind) == CW_SPACE_PIECE) {
        const struct cw_block *piece = cw_registry_holding(registry, CW_SPACE_PIECE, address);
        *other = cw_facts_of(piece && piece->life != CW_FREED &&
                                     piece->serial <= inquiry->evidence->run->last_serial
                                 ? piece
                                 : NULL);
    }
    found_overrun(inquiry, address, own, other, finding);
    if (!in_padding && !straddles && !(adjoins && inquiry->hits_own))
        cw_finding_doubt(finding);
    return true;
}

static bool judge_address(const struct inquiry *inquiry, uint64_t address,
                          struct cw_finding *finding)
{
    const struct cw_evidence *evidence = inquiry->evidence;
    const struct cw_block_facts *own = evidence->report->miss == CW_MISS_BOUNDS && inquiry->origin
                                           ? &inquiry->origin->block
                                           : NULL;
    struct cw_block_facts there;
    enum cw_landing landing = cw_land(evidence->run, address, inquiry->access.width, &there);
    if (landing == CW_IN_BLOCK || (landing == CW_UNLISTED && inquiry->may_be_valid))
        return own && judge_neighbour(inquiry, address, &there, finding);
    bool is_anothers = there.known && own && own->address - there.address >= there.bytes;
    if (own &&
        (!is_anothers || inquiry->hits_own || (landing == CW_IN_ZONE && !evidence->records))) {
        found_overrun(inquiry, address, own, NULL, finding);
    } else if (landing == CW_IN_FREED || there.freed) {
        CW_FOUND(finding, kernel_freed_access, inquiry->access);
        finding->address = address;
        finding->block = there;
    } else if (there.known) {
        found_overrun(inquiry, address, &there, NULL, finding);
        if (is_anothers)
            finding->kernel_overrun.access.argument = 0; /* that points elsewhere */
    } else {
        CW_FOUND(finding, kernel_wild_access, .access = inquiry->access);
        finding->address = address;
    }
    return true;
}

/* The red zones would only tell the same again, without the line. */
static void explain_zones(const struct cw_kernel_access *access)
{
    enum {
        CHUNKS_MAX = 4096
    };
    struct cw_block *block = cw_block_around(access->first);
    if (!block)
        block = cw_registry_at_or_above(registry, CW_SPACE_ADDRESS, access->first);
    for (int i = 0; block && i < CHUNKS_MAX; i++) {
        struct cw_chunk *chunk = cw_chunk_of(block);
        if ((chunk ? chunk->base : block->address) >= access->end)
            break;
        if (chunk) {
            chunk->explained = true;
            cw_chunk_excuse(chunk);
        }
        block = cw_registry_at_or_above(registry, CW_SPACE_ADDRESS,
                                        block->address + cw_at_least_one(block->bytes));
    }
}

/* A graph keeps the bounds that it was made with. */
static bool is_outdated(const struct inquiry *inquiry)
{
    const struct cw_origin_facts *origin = inquiry->origin;
    if (!inquiry->evidence->run->in_graph || !origin || !origin->serial)
        return false;
    const struct cw_block *block =
        cw_registry_at(registry, cw_memory_space(origin->block.kind), origin->block.address);
    return !block || block->serial != origin->serial;
}

static bool judge_global(const struct inquiry *inquiry, struct cw_finding *finding)
{
    const struct cw_evidence *evidence = inquiry->evidence;
    const struct cw_kernel_access *access = &inquiry->access;
    uint64_t addresses[] = {evidence->report->address, access->first, access->end - access->width};
    bool found = false;
    if (is_outdated(inquiry))
        return false;
    /* Of the three, only the first is the reporting thread's. */
    for (int i = 0; i < 3 && !(found && !finding->doubted); i++) {
        struct cw_finding candidate = *finding;
        if (!cw_is_narrow_atomic(evidence, inquiry->origin, addresses[i]) &&
            judge_address(inquiry, addresses[i], &candidate) && (!found || !candidate.doubted)) {
            if (found && candidate.mistake == finding->mistake)
                candidate.address = finding->address;
            *finding = candidate;
            found = true;
        }
    }
    struct cw_twin *twin = evidence->run->twin;
    struct cw_block_facts there;
    if (found && access->action != CW_READS)
        explain_zones(access);
    else if (!found && evidence->report->miss != CW_MISS_BOUNDS)
        /* In a block, it has only met a table that was out of date. */
        twin->tolerant |=
            cw_land(evidence->run, addresses[0], access->width, &there) == CW_UNLISTED;
    else if (!found && evidence->records)
        cw_learn_bias(evidence->run, evidence->report, evidence->records);
    return found;
}

static void locate(const struct inquiry *inquiry, struct cw_finding *finding)
{
    uint64_t address = inquiry->evidence->report->address;
    finding->address = address;
    finding->block = inquiry->origin && inquiry->origin->bounded
                         ? inquiry->origin->block
                         : cw_facts_of(cw_block_around(address));
    finding->block.freed = false;
}

/* As a float the poison is a NaN that no arithmetic gives. But among millions of keys, hashes or
 * packed weights, one equals it now and then. */
static bool may_be_chance(const struct inquiry *inquiry, const struct cw_finding *finding)
{
    const struct cw_origin_facts *origin = inquiry->origin;
    uint64_t offset = finding->address - finding->block.address, bytes = finding->block.bytes;
    bool is_unwritten = origin && origin->untouched && !inquiry->evidence->run->in_graph &&
                        !(origin->actions & 1U << CW_WRITES);
    return inquiry->site->takes_int32 && !inquiry->has_several && bytes > FEW_BYTES &&
           offset >= EDGE_BYTES && bytes - offset > EDGE_BYTES && !is_unwritten;
}

static bool judge(struct inquiry *inquiry, struct cw_finding *finding)
{
    const struct cw_miss_report *report = inquiry->evidence->report;
    const struct cw_ptx_site *site = inquiry->site;
    struct cw_kernel_access *access = &inquiry->access;
    bool in_array = site->origin >= CW_FROM_SHARED;
    if (report->miss == CW_MISS_STOP) {
        CW_FOUND(finding, kernel_stop, access->thread, site->assertion,
                 site->action == CW_PTX_TRAP);
    } else if (report->miss == CW_MISS_ALIGNMENT) {
        CW_FOUND(finding, kernel_misaligned, *access,
                 report->address % cw_at_least_one(site->alignment));
        if (!in_array)
            locate(inquiry, finding);
    } else if (report->miss == CW_MISS_POISON) {
        CW_FOUND(finding, kernel_poison, *access);
        locate(inquiry, finding);
        /* Two bytes of random bits can equal half of the pattern. */
        if (access->action == CW_READS || report->width < sizeof(uint32_t))
            cw_finding_doubt(finding);
        /* The pattern is also in what is around a tensor, and that is another finding. */
        return report->address - finding->block.address < finding->block.bytes &&
               !may_be_chance(inquiry, finding) &&
               cw_may_be_poison(report->address, inquiry->evidence->run->launch.number);
    } else if (report->miss == CW_MISS_UNTOUCHED) {
        access->thread.is_unknown = true;
        CW_FOUND(finding, kernel_untouched, *access);
        locate(inquiry, finding);
        cw_finding_doubt(finding);
    } else if (cw_miss_is_harmless(inquiry->evidence, inquiry->origin, access)) {
        return false;
    } else if (in_array) {
        access->first -= CW_ARRAY_BASE;
        access->end -= CW_ARRAY_BASE;
        CW_FOUND(finding, kernel_array_overrun, *access, (int64_t)(report->address - CW_ARRAY_BASE),
                 report->array_bytes, site->origin == CW_FROM_LOCAL,
                 site->origin == CW_FROM_DYNAMIC_SHARED);
    } else {
        return judge_global(inquiry, finding);
    }
    return true;
}

bool cw_judge_miss(const struct cw_evidence *evidence, struct cw_finding *finding)
{
    struct inquiry inquiry = open_inquiry(evidence);
    const struct cw_run *run = evidence->run;
    cw_lock();
    *finding = (struct cw_finding){
        .call = run->launch.call, .stack = run->launch.stack, .range = run->range};
    bool found = judge(&inquiry, finding);
    struct cw_launch *launch = cw_launch_at(run->launch.number);
    if (found && launch && !finding->doubted && finding->mistake != CW_MISTAKE_kernel_poison)
        launch->reported = true;
    cw_unlock();
    if (!found)
        return false;
    if (finding->mistake == CW_MISTAKE_kernel_wild_access)
        finding->kernel_wild_access.on_host = cw_locate_on_host(finding->address) == CW_HOST_MEMORY;
    if (inquiry.access.from_unwritten && finding->rule == CW_RULE_KERNEL_OVERFLOW)
        finding->rule = CW_RULE_UNINITIALIZED_READ;
    finding->kernel = run->twin->kernel->symbol;
    finding->in_graph = run->in_graph;
    finding->stack = cw_site_stack(inquiry.site, finding->stack);
    return true;
}
