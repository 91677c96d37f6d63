#include "checks/out_of_memory/cache.h"

#include <stdlib.h>
#include <string.h>

struct survey {
    struct cw_model *model;
    struct cw_cache_facts *cache;
    /* One entry for each tensor. For those that pin a segment, a second list has in place of their
     * bytes their share of its free ones. */
    struct cw_holding *all, *pinning, *pinned;
    size_t all_count, pinning_count;
};

/* The first live tensor that starts in the range. */
static const struct cw_block *next_tensor(const struct cw_registry *registry, uint64_t at,
                                          uint64_t end)
{
    const struct cw_block *piece;
    while ((piece = cw_registry_at_or_above(registry, CW_SPACE_PIECE, at)) &&
           piece->address < end && (piece->life == CW_FREED || piece->kind != CW_MEMORY_TENSOR))
        at = piece->address + 1;
    return piece && piece->address < end ? piece : NULL;
}

static void note_gap(struct cw_cache_totals *cache, uint64_t first, uint64_t end)
{
    uint64_t bytes = end > first ? end - first : 0;
    cache->free_bytes += bytes;
    cache->largest_free = bytes > cache->largest_free ? bytes : cache->largest_free;
}

static void survey_segment(struct survey *survey, struct cw_cache_totals *cache, uint64_t first,
                           uint64_t end)
{
    uint64_t free_before = cache->free_bytes, at = first;
    size_t first_tensor = survey->all_count;
    for (const struct cw_block *tensor; (tensor = next_tensor(&survey->model->registry, at, end));
         at = cw_block_end(tensor) + tensor->rounding) {
        note_gap(cache, at, tensor->address);
        cw_tally_add(&cache->tensors, tensor->bytes);
        survey->all[survey->all_count++] = (struct cw_holding){
            cw_site_line(tensor->site), tensor->kind, tensor->call, {1, tensor->bytes}};
    }
    note_gap(cache, at, end);
    cw_tally_add(&cache->segments, end - first);
    uint64_t free_bytes = cache->free_bytes - free_before;
    bool is_pinned = cache == &survey->cache->own && free_bytes >= (end - first) / 2;
    for (size_t i = first_tensor; i < survey->all_count && is_pinned; i++) {
        survey->pinning[survey->pinning_count] = survey->all[i];
        survey->pinned[survey->pinning_count] = survey->all[i];
        survey->pinned[survey->pinning_count++].live.bytes =
            free_bytes / (survey->all_count - first_tensor);
    }
}

static bool is_segment(const struct cw_block *block, int device)
{
    return block && block->life != CW_FREED && block->flags & CW_BLOCK_HAS_TENSORS &&
           block->device == device && cw_memory_account(block->kind) != CW_ACCOUNT_PINNED;
}

static void survey_segments(struct survey *survey, int device)
{
    const struct cw_registry *registry = &survey->model->registry;
    const struct cw_block *block;
    for (uint64_t end = 0; (block = cw_registry_at_or_above(registry, CW_SPACE_ADDRESS, end));) {
        uint64_t first = block->address;
        end = first + cw_at_least_one(block->bytes);
        if (!is_segment(block, device))
            continue;
        struct cw_cache_totals *own = &survey->cache->own,
                               *cache =
                                   block->framework == own->framework ? own : &survey->cache->other;
        cache->framework = block->framework;
        /* An expandable segment is many mappings in a row. */
        while (block->kind == CW_MEMORY_MAPPING &&
               is_segment(block = cw_registry_at(registry, CW_SPACE_ADDRESS, end), device))
            end = cw_block_end(block);
        survey_segment(survey, cache, first, end);
    }
}

static void name_lines(struct survey *survey)
{
    struct cw_cache_facts *cache = survey->cache;
    size_t lines = cw_holdings_sum(survey->all, survey->all_count);
    memcpy(cache->largest, survey->all,
           (lines < CW_SITES_NAMED ? lines : CW_SITES_NAMED) * sizeof *survey->all);
    cw_holdings_sum(survey->pinning, survey->pinning_count);
    lines = cw_holdings_sum(survey->pinned, survey->pinning_count);
    for (size_t i = 0; i < lines && i < CW_PINNING_NAMED; i++) {
        const struct cw_holding *line = survey->pinning;
        while (line->stack != survey->pinned[i].stack)
            line++;
        cache->pinning[i] = *line;
        cache->pinned_bytes[i] = survey->pinned[i].live.bytes;
    }
}

void cw_describe_cache(struct cw_model *model, const struct cw_op *op, struct cw_cache_facts *cache)
{
    cache->own.framework = op->call;
    size_t room = HASH_COUNT(model->registry.by_key[CW_SPACE_PIECE]) + 1;
    struct cw_holding *lists = calloc(3 * room, sizeof *lists);
    if (!lists)
        return;
    struct survey survey = {model, cache, lists, lists + room, lists + 2 * room, 0, 0};
    survey_segments(&survey, op->device);
    name_lines(&survey);
    free(lists);
}
