#include "process/checker.h"

#include "process/findings.h"
#include "process/process.h"

static const struct cw_checker *const checkers[] = {
#define CW_CHECKER(name) &cw_##name##_checker,
#include "process/checkers.def"
};

enum {
    CHECKER_COUNT = sizeof checkers / sizeof(void *)
};

struct cw_subscription cw_subscriptions[CHECKER_COUNT + 1];
static size_t subscription_count;
static uint32_t subscribed_kinds, asked_kinds;

void cw_checkers_start(void)
{
    for (size_t i = 0; i < CHECKER_COUNT; i++) {
        uint32_t kinds = checkers[i]->start();
        asked_kinds |= kinds;
        if (kinds & CW_PASSING_LAUNCHES)
            kinds |= CW_OP_BIT(LAUNCH);
        if (kinds)
            cw_subscriptions[subscription_count++] = (struct cw_subscription){checkers[i], kinds};
        subscribed_kinds |= kinds;
    }
}

bool cw_is_subscribed(enum cw_op_kind kind)
{
    return asked_kinds >> kind & 1 || (kind == CW_OP_LAUNCH && cw_thread.lists_kernels);
}

void cw_checkers_before(struct cw_step *steps, size_t count)
{
    uint32_t kind = steps->state.announced = 1U << steps->op.kind & subscribed_kinds;
    for (const struct cw_subscription *on = cw_subscriptions; kind && on->checker; on++) {
        if (on->kinds & kind && on->checker->before)
            on->checker->before(steps, count);
    }
}

void cw_checkers_applied(struct cw_step *step, const struct cw_effect *effect)
{
    uint32_t kind = 1U << step->op.kind & subscribed_kinds & ~CW_OP_BIT(NONE);
    for (const struct cw_subscription *on = cw_subscriptions; kind && on->checker; on++) {
        if (on->kinds & kind && on->checker->applied)
            on->checker->applied(step, effect);
    }
}

void cw_checkers_after(struct cw_step *steps, size_t count)
{
    uint32_t kind = steps->state.announced;
    for (size_t i = kind ? subscription_count : 0; i--;) {
        const struct cw_subscription *on = &cw_subscriptions[i];
        if (on->kinds & kind && on->checker->after)
            on->checker->after(steps, count);
    }
}

void cw_convict(struct cw_step *step, struct cw_finding *finding)
{
    finding->range = step->op.range;
    cw_finding_withdraw(step->state.held);
    step->state.held = 0;
    step->state.verdict = CW_GUILTY;
    step->state.finding = cw_finding_tell(finding);
}
