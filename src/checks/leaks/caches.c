/* A framework's cache that keeps growing. The call that finds it full is seldom the one whose
 * result is kept, so all of its segments are judged together, and no line is blamed. */
#include <stdlib.h>
#include <string.h>

#include "annotations/pytorch.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"
#include "report/words.h"

enum {
    PYTORCH,
    CUPY,
    JAX,
    TENSORFLOW,
    OWNER_COUNT
};

static const char *const owners[] = {"PyTorch", "CuPy", "JAX/XLA", "TensorFlow"};
static struct cw_model *const model = &cw_process.model;

/* Under the model's lock. */
static struct cw_rise with_more_tensors; /* those of PyTorch's rises that came with more tensors */
static bool seen_tensors[OWNER_COUNT];

static _Thread_local struct cw_site *new_site;

/* A cache's sum has its owner in place of a stack. */
static bool counts_tensors(const struct cw_site *cache)
{
    return cache->holding.stack == PYTORCH &&
           cw_memory_account(cache->holding.kind) == CW_ACCOUNT_DEVICE;
}

static void look_for_rise(struct cw_site *cache)
{
    struct cw_tally live = cache->holding.live;
    if (live.bytes <= cache->rise.high.bytes)
        return;
    cw_rise_note(&cache->rise, live, model->progress);
    live.count = counts_tensors(cache) ? cw_pytorch_most_tensors() : 0;
    if (live.count > with_more_tensors.high.count)
        cw_rise_note(&with_more_tensors, live, model->progress);
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    struct cw_site *site = effect->site;
    if (!site)
        return;
    if (site->cache)
        look_for_rise(site->cache);
    else if (cw_memory_is_tensor(site->holding.kind))
        seen_tensors[step->op.call == CW_CALL_CuPy ? CUPY : PYTORCH] = true;
    else if (site->made == 1 && !cw_block_is_pooled(effect->begun) &&
             cw_memory_account(site->holding.kind) != CW_ACCOUNT_UNCOUNTED)
        new_site = site;
}

static bool jax_has_cache(void)
{
    const char *allocator = getenv("XLA_PYTHON_CLIENT_ALLOCATOR");
    return !allocator ||
           (strcmp(allocator, "platform") != 0 && strcmp(allocator, "cuda_async") != 0);
}

static void tell_of_jax(void)
{
    if (jax_has_cache())
        cw_note(false, "JAX's buffers are not seen, since XLA_PYTHON_CLIENT_ALLOCATOR chooses its "
                       "cache. Leave that unset, and --tensors chooses `platform`");
    else
        cw_note(false,
                "JAX runs with XLA_PYTHON_CLIENT_ALLOCATOR=%s, so each buffer is a block of its "
                "own, and JAX is slower. --tensors chooses `platform` where that is unset",
                getenv("XLA_PYTHON_CLIENT_ALLOCATOR"));
}

static void after(struct cw_step *steps, size_t count)
{
    (void)steps, (void)count;
    struct cw_site *site = new_site;
    if (!site)
        return;
    new_site = NULL;
    const char *name = cw_owner(site->holding.stack);
    uint32_t owner = 0;
    while (name && owner < OWNER_COUNT && strcmp(name, owners[owner]) != 0)
        owner++;
    if (name && owner == JAX && cw_process.options.tensors)
        tell_of_jax();
    if (!name || owner == OWNER_COUNT || (owner == JAX && !jax_has_cache()))
        return;
    bool pinned = cw_memory_account(site->holding.kind) == CW_ACCOUNT_PINNED;
    cw_lock();
    site->cache = cw_site_for(&model->caches, owner, pinned ? CW_MEMORY_PINNED : CW_MEMORY_DEVICE);
    if (site->cache) {
        site->cache->holding.live.count += site->holding.live.count;
        site->cache->holding.live.bytes += site->holding.live.bytes;
        site->cache->holding.call = site->holding.call;
        site->cache->made += site->made;
        look_for_rise(site->cache);
    }
    cw_unlock();
}

/* A framework whose cache is off frees most of its blocks as it goes. */
static bool is_on(const struct cw_site *cache)
{
    if (counts_tensors(cache))
        return cw_pytorch_most_tensors();
    return seen_tensors[cache->holding.stack] || cache->made < 2 * cache->rise.high.count;
}

static void judge(const struct cw_site *cache)
{
    uint32_t owner = cache->holding.stack;
    bool pinned = cache->holding.kind == CW_MEMORY_PINNED, followed = cw_process.options.tensors;
    if (followed && !seen_tensors[owner] && owner <= CUPY && !pinned)
        cw_note(false, "%s told of no tensor: its cache is off, or is not one that cuwarden knows",
                owners[owner]);
    if (!cache->in_cache || (seen_tensors[owner] && (owner == PYTORCH || !pinned)) ||
        !cw_rise_goes_on(&cache->rise, model->progress))
        return;
    if (counts_tensors(cache) && !cw_rise_goes_on(&with_more_tensors, model->progress)) {
        cw_note(false,
                "PyTorch's cache kept rising, from %s to %s, but the number of tensors did not, "
                "as when inputs grow. --tensors shows who holds the memory",
                CW_SIZE(cache->rise.first_bytes), CW_SIZE(cache->rise.high.bytes));
        return;
    }
    struct cw_finding finding = {.call = cache->holding.call};
    CW_FOUND(&finding, cache_growth, owners[owner], cache->rise.first_bytes, cache->rise.count,
             counts_tensors(cache) ? with_more_tensors.high.count : 0, pinned,
             .flag_helps = !followed && owner != TENSORFLOW);
    finding.held = cache->rise.high;
    cw_finding_report(&finding);
}

/* The sites of a cache that is off are left to the checker of leaks, which comes later. */
static void finish(const struct cw_exit *exit)
{
    for (struct cw_site *cache = model->caches; cache; cache = cache->hh.next) {
        cache->in_cache = is_on(cache);
        if (exit->orderly && !model->lost_devices)
            judge(cache);
    }
}

static uint32_t start(void)
{
    return CW_OP_BIT(ALLOC);
}

const struct cw_checker cw_caches_checker = {
    .start = start, .applied = applied, .after = after, .finish = finish};
