/* What is still live at the exit, and the sites that kept growing until then. */
#include "checks/leaks/reachable.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"
#include "stacks/modules.h"
#include "stacks/stacks.h"

static struct cw_model *const model = &cw_process.model;

static void defer(void *list, const struct cw_finding *finding)
{
    cw_defer(list, finding);
}

static int larger_first(const struct cw_site *a, const struct cw_site *b)
{
    uint64_t first = a->holding.live.bytes + a->lost.bytes;
    uint64_t second = b->holding.live.bytes + b->lost.bytes;
    return (first < second) - (first > second);
}

/* CUDA refuses every free on such a device. */
static void excuse_if_lost(struct cw_block *block, void *unused)
{
    (void)unused;
    if (cw_model_is_lost(model, block->device))
        cw_blame(block);
}

/* The reporter drops what is a library's own; a cache's growth is still the program's doing. */
static void judge_site(const struct cw_site *site, struct cw_deferred **found)
{
    struct cw_finding finding = {0};
    bool leaks = !site->in_cache && cw_site_leak(site, &finding);
    if (leaks && finding.severity == CW_ERROR && !site->lost.count &&
        cw_stack_has_module(site->holding.stack, cw_module_frees_unseen))
        cw_finding_doubt(&finding);
    if (leaks)
        cw_defer(found, &finding);
    if (cw_site_reachable(site, &finding))
        cw_defer(found, &finding);
    /* A list that the program keeps adding to is reachable, and still a mistake. */
    if (!leaks && !model->lost_devices && cw_site_growth(site, model->progress, &finding))
        cw_defer(found, &finding);
}

static void finish(const struct cw_exit *exit)
{
    if (!exit->orderly)
        return;
    struct cw_deferred *found = NULL;
    cw_lock();
    if (model->lost_devices)
        cw_registry_each(&model->registry, excuse_if_lost, NULL);
    else
        cw_model_finish(model, &(struct cw_observer){.found = defer, .data = &found});
    cw_unlock();
    struct cw_roots roots = cw_roots_if_leaking();
    cw_lock();
    cw_find_reachable(&roots);
    HASH_SORT(model->sites, larger_first);
    for (const struct cw_site *site = model->sites; site; site = site->hh.next)
        judge_site(site, &found);
    cw_unlock();
    cw_report_deferred(found);
}

static uint32_t start(void)
{
    return CW_OP_BIT(NONE);
}

const struct cw_checker cw_leaks_checker = {.start = start, .finish = finish};
