#include "checks/leaks/piles.h"

#include <stdlib.h>

enum {
    /* A cache gives even a scalar this much. */
    TENSOR_BYTES_MIN = 512,
    PILE_BYTES_MIN = 1 << 20,
    GRAPH_SITES_MIN = 3,
    GRAPH_SHARE = 8,
    MODEL_CALLS_MIN = 16,
    LAYERS_MAX = 256
};

/* The sites under one call into a model, or else one site. */
struct pile {
    uint32_t key;
    const struct cw_site *site; /* the one that has risen most often */
    unsigned sites;
    enum cw_piling grade;
    struct cw_tally kept;
    bool repeats, is_graph, told;
};

static void add_site(struct pile *piles, size_t *count, const struct cw_site *site,
                     enum cw_piling grade)
{
    uint32_t key = site->model_call ? site->model_call : site->holding.stack;
    struct pile *pile = piles;
    while (pile < piles + *count && pile->key != key)
        pile++;
    if (pile == piles + *count)
        piles[(*count)++] = (struct pile){.key = key, .site = site};
    if (site->rise.count > pile->site->rise.count)
        pile->site = site;
    pile->sites++;
    pile->grade = grade > pile->grade ? grade : pile->grade;
    pile->kept.count += site->rise.high.count;
    pile->kept.bytes += site->rise.high.bytes;
}

/* All the sites under a pile's call into a model, whether they pile or not. */
struct call_sites {
    const struct cw_site *first;
    unsigned count;
    uint64_t last_step;
};

static struct call_sites sites_of_call(const struct cw_model *model, const struct pile *pile)
{
    struct call_sites call = {pile->site, 0, 0};
    for (const struct cw_site *site = model->sites; site; site = site->hh.next) {
        if (site->model_call != pile->key)
            continue;
        if (site->holding.stack < call.first->holding.stack)
            call.first = site;
        call.count++;
        call.last_step = site->last_step > call.last_step ? site->last_step : call.last_step;
    }
    return call;
}

/* One call of a deep model also rises, once for each layer, and what it keeps for later calls then
 * stays level through them. A loop that does nothing but call the model shows only in its first
 * tensor, which is made once a call unless it is a layer's. That is too weak a sign for a program
 * that may be in the middle of its first step. */
static bool rose_over_calls(const struct pile *pile, struct call_sites call, bool at_end)
{
    const struct cw_rise *rise = &pile->site->rise;
    if (call.last_step - rise->last_step > rise->last_step - rise->first_step)
        return false;
    return pile->site->returns >= MODEL_CALLS_MIN / 2 || rise->count > LAYERS_MAX ||
           (at_end && call.first->made >= MODEL_CALLS_MIN);
}

static void compare_with_its_call(const struct cw_model *model, struct pile *pile, bool at_end)
{
    pile->repeats = true;
    if (!pile->site->model_call || pile->grade == CW_PILING_IN_TRAINING)
        return;
    struct call_sites call = sites_of_call(model, pile);
    pile->repeats = rose_over_calls(pile, call, at_end);
    /* A model's few outputs are a small part both of what it makes and of the memory. */
    pile->is_graph = pile->sites >= GRAPH_SITES_MIN &&
                     (pile->sites >= call.count / GRAPH_SHARE ||
                      pile->kept.bytes >= model->totals.peak_tensor_bytes / GRAPH_SHARE);
}

/* Outside training, a program may be collecting results or loading data. So a pile must have grown
 * for long, or be most of the memory, or be a whole autograd graph. */
static bool is_leak(const struct cw_model *model, const struct pile *pile)
{
    if (pile->grade == CW_PILING_IN_TRAINING)
        return true;
    bool is_most = pile->kept.bytes >= model->totals.peak_tensor_bytes / 2;
    return pile->repeats && (pile->grade == CW_PILING_THROUGHOUT ||
                             (pile->grade == CW_STILL_PILING && is_most) || pile->is_graph);
}

/* A kept autograd graph comes before the inputs and the loss that hang on it. */
static int by_importance(const void *left, const void *right)
{
    const struct pile *a = left, *b = right;
    if ((a->sites > 1) != (b->sites > 1))
        return a->sites > 1 ? -1 : 1;
    if (a->kept.bytes != b->kept.bytes)
        return a->kept.bytes > b->kept.bytes ? -1 : 1;
    return (a->key > b->key) - (a->key < b->key);
}

static bool rose_together(const struct pile *a, const struct pile *b)
{
    return a->site->rise.first_step <= b->site->rise.last_step &&
           b->site->rise.first_step <= a->site->rise.last_step;
}

static bool matters(struct cw_tally kept)
{
    return kept.bytes >= PILE_BYTES_MIN || kept.count >= PILE_BYTES_MIN / TENSOR_BYTES_MIN;
}

static void add_line(const struct cw_model *model, struct cw_finding *finding,
                     struct cw_kept_line *lines, struct pile *pile)
{
    pile->told = true;
    finding->held.count += pile->kept.count;
    finding->held.bytes += pile->kept.bytes;
    struct cw_kept_line *line = &lines[finding->kept_tensors.line_count++];
    *line = (struct cw_kept_line){pile->site->holding, pile->sites > 1,
                                  is_leak(model, pile) && matters(pile->kept)};
    line->holding.live = pile->kept;
    if (line->in_model)
        line->holding.stack = pile->key;
}

static void describe(const struct cw_model *model, struct cw_finding *finding,
                     struct cw_kept_line *lines, struct pile *first, struct pile *piles,
                     size_t count)
{
    const struct cw_site *site = first->site;
    *finding = (struct cw_finding){.call = site->holding.call, .range = site->range};
    CW_FOUND(finding, kept_tensors, site->rise.count, first->grade == CW_PILING_IN_TRAINING,
             .lines = lines);
    add_line(model, finding, lines, first);
    finding->stack = lines->holding.stack;
    for (struct pile *pile = piles; pile < piles + count; pile++) {
        if (!pile->told && pile->repeats && rose_together(first, pile))
            add_line(model, finding, lines, pile);
    }
}

void cw_find_piles(const struct cw_model *model, bool at_end, struct cw_piles *found)
{
    struct pile *piles = NULL;
    size_t count = 0;
    for (const struct cw_site *site = model->sites; site; site = site->hh.next) {
        enum cw_piling grade = cw_memory_is_tensor(site->holding.kind)
                                   ? cw_site_piling(site, model->progress)
                                   : CW_STEADY;
        if (grade && (piles || (piles = malloc(HASH_COUNT(model->sites) * sizeof *piles))))
            add_site(piles, &count, site, grade);
    }
    struct cw_kept_line *lines = found->lines = count ? malloc(count * sizeof *lines) : NULL;
    if (!lines) {
        free(piles);
        return;
    }
    for (struct pile *pile = piles; pile < piles + count; pile++)
        compare_with_its_call(model, pile, at_end);
    qsort(piles, count, sizeof *piles, by_importance);
    for (struct pile *pile = piles; pile < piles + count && found->count < CW_PILES_MAX; pile++) {
        if (pile->told || !is_leak(model, pile))
            continue;
        struct cw_finding *finding = &found->findings[found->count];
        describe(model, finding, lines, pile, piles, count);
        lines += finding->kept_tensors.line_count;
        found->count += matters(finding->held);
    }
    free(piles);
}
