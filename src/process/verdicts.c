#include "process/verdicts.h"

#include "driver/queries.h"
#include "process/findings.h"
#include "process/host_memory.h"
#include "process/process.h"
#include "stacks/stacks.h"

static void answer(const struct cw_question *question)
{
    struct cw_side *side = question->side;
    if (side->whereabouts == CW_UNASKED)
        side->whereabouts = cw_locate(question->address, &side->device);
    if (side->whereabouts == CW_DISOWNED && question->thorough)
        side->whereabouts = cw_locate_on_host(question->address);
}

static enum cw_verdict check(struct cw_op *op, struct cw_finding *finding)
{
    struct cw_question question;
    enum cw_verdict verdict;
    while ((verdict = cw_model_check(&cw_process.model, op, finding, &question)) == CW_ASK) {
        cw_unlock();
        answer(&question);
        cw_lock();
    }
    return verdict;
}

/* A suspicion is journalled in case the call crashes, but only once for each place. */
static bool is_first_suspicion(uint32_t stack)
{
    static atomic_bool suspected[CW_STACKS_MAX];
    return !atomic_exchange(&suspected[stack], true);
}

void cw_judge_before(struct cw_step *step)
{
    struct cw_finding finding;
    enum cw_verdict verdict = step->state.verdict = check(&step->op, &finding);
    if (verdict != CW_GUILTY && verdict != CW_SUSPECT)
        return;
    cw_unlock();
    if (verdict == CW_GUILTY)
        step->state.finding = cw_finding_tell(&finding);
    else if (is_first_suspicion(step->op.stack))
        step->state.held = cw_finding_hold(&finding);
    cw_lock();
}

/* Libraries try calls out, and deal with the refusals or pass them on themselves. */
static bool is_a_librarys_business(const struct cw_op *op, const struct cw_finding *finding)
{
    return finding->rule == CW_RULE_API_FAILURE && cw_owner(op->stack);
}

void cw_judge_after(struct cw_step *step)
{
    bool doubt =
        step->checked_late || step->state.verdict == CW_SUSPECT || step->op.outcome != CW_ACCEPTED;
    if (cw_step_is_judged(step) || !doubt)
        return;
    struct cw_finding finding;
    step->state.verdict = check(&step->op, &finding);
    if (step->state.verdict != CW_GUILTY && !step->state.held)
        return;
    cw_unlock();
    cw_finding_withdraw(step->state.held);
    if (step->state.verdict == CW_GUILTY && !is_a_librarys_business(&step->op, &finding))
        step->state.finding = cw_finding_tell(&finding);
    cw_lock();
}

/* The parts come first: if one of them explains a refusal, the call as a whole needs no finding. */
void cw_judge_all_after(struct cw_step *steps, size_t count)
{
    bool explained = false;
    for (struct cw_step *step = steps + 1; step < steps + count; step++) {
        if (!step->op.in_graph || step->op.outcome != CW_ACCEPTED)
            cw_judge_after(step);
        explained |= cw_step_is_judged(step);
    }
    if (!explained)
        cw_judge_after(steps);
}
