/* Growth of tensors is judged while the program runs. A finding is journalled at once, so that
 * `watch` and a killed job have it, and is withdrawn if the growth turns out to end. */
#include <stdlib.h>

#include "annotations/scopes.h"
#include "checks/leaks/piles.h"
#include "checks/leaks/tensor_sites.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"

/* Between two verdicts, in the program's steps. */
enum {
    PAUSE_MIN = 32,
    PAUSE_MAX = 1 << 16
};

static struct cw_model *const model = &cw_process.model;
static uint64_t next_verdict = PAUSE_MIN; /* under the model's lock */

/* What applying the thread's latest tensor has left to do. */
static _Thread_local struct {
    struct cw_site *new_site;
    bool verdict;
} due;

/* Whoever sets `judging` has the rest. */
static atomic_bool judging;
static struct held {
    uint32_t id, stack, lines;
    uint64_t bytes;
} held[CW_PILES_MAX];
static size_t held_count;

static struct cw_piles find(bool at_end)
{
    struct cw_piles piles = {0};
    cw_lock();
    if (!model->lost_devices)
        cw_find_piles(model, at_end, &piles);
    cw_unlock();
    return piles;
}

/* So that growth which a scope has expected is not found again after that scope. */
static void start_afresh(void)
{
    cw_lock();
    for (struct cw_site *site = model->sites; site; site = site->hh.next) {
        if (cw_memory_is_tensor(site->holding.kind) && cw_site_piling(site, model->progress))
            site->rise = (struct cw_rise){0};
    }
    cw_unlock();
}

static struct held figures_of(const struct cw_finding *finding)
{
    struct held figures = {.stack = finding->stack, .bytes = finding->held.bytes};
    for (unsigned i = 0; i < finding->kept_tensors.line_count; i++)
        figures.lines += finding->kept_tensors.lines[i].stands_alone;
    return figures;
}

/* A finding is written again, with new figures, each time that it has doubled or gained a line. */
static __attribute__((noinline)) void judge(void)
{
    if (atomic_exchange(&judging, true))
        return;
    struct cw_piles piles = find(false);
    if (piles.count && cw_scopes_take(CW_RULE_GROWTH)) {
        start_afresh();
        piles.count = 0;
    }
    struct held now[CW_PILES_MAX];
    for (size_t i = 0; i < piles.count; i++)
        now[i] = figures_of(&piles.findings[i]);
    for (const struct held *old = held; old < held + held_count; old++) {
        size_t i = 0;
        while (i < piles.count && now[i].stack != old->stack)
            i++;
        if (i < piles.count && now[i].bytes < 2 * old->bytes && now[i].lines <= old->lines)
            now[i] = *old;
        else
            cw_finding_withdraw(old->id);
    }
    for (held_count = 0; held_count < piles.count; held_count++) {
        held[held_count] = now[held_count];
        if (!held[held_count].id)
            held[held_count].id = cw_finding_hold(&piles.findings[held_count]);
    }
    free(piles.lines);
    judging = false;
}

static void note_visit(struct cw_site *site)
{
    static uint32_t visit, last_call;
    if (site->made == 1) /* its frames have not been read yet */
        return;
    visit += site->model_call != last_call;
    last_call = site->model_call;
    site->returns += site->last_visit != visit;
    site->last_visit = visit;
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    const struct cw_op *op = &step->op;
    if (!effect->site || !cw_memory_is_tensor(op->memory))
        return;
    if (effect->site->made == 1)
        due.new_site = effect->site;
    note_visit(effect->site);
    if (effect->site->in_graph_pool)
        cw_model_mark_graph_pool(model, op->address, op->bytes);
    uint64_t steps = model->progress.steps;
    if (steps < next_verdict)
        return;
    next_verdict = steps + PAUSE_MIN + (steps / 8 < PAUSE_MAX ? steps / 8 : PAUSE_MAX);
    due.verdict = true;
}

static void see_tensor(const struct cw_op *op)
{
    struct cw_site *site = due.new_site;
    bool verdict = due.verdict;
    due.new_site = NULL;
    due.verdict = false;
    if (site)
        cw_tensor_site_learn(site);
    if (site && site->in_graph_pool) {
        cw_lock();
        cw_model_mark_graph_pool(model, op->address, op->bytes);
        cw_unlock();
    }
    if (verdict)
        judge();
}

static void finish(const struct cw_exit *exit)
{
    (void)exit;
    if (atomic_exchange(&judging, true))
        return;
    for (size_t i = 0; i < held_count; i++)
        cw_finding_withdraw(held[i].id);
    struct cw_piles piles = find(true);
    for (size_t i = 0; i < piles.count; i++)
        cw_finding_report(&piles.findings[i]);
    free(piles.lines);
}

static uint32_t start(void)
{
    return cw_process.options.tensors ? CW_OP_BIT(ALLOC) : 0;
}

const struct cw_checker cw_kept_tensors_checker = {.start = start,
                                                   .applied = applied,
                                                   .tensor = see_tensor,
                                                   .judge_growth = judge,
                                                   .finish = finish};
