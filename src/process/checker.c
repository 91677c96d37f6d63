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
static uint32_t asked_kinds;

/* For each kind of op, the functions to call, in order and up to a NULL. */
static struct listeners {
    void (*before[CHECKER_COUNT + 1])(struct cw_step *, size_t);
    void (*applied[CHECKER_COUNT + 1])(struct cw_step *, const struct cw_effect *);
    void (*after[CHECKER_COUNT + 1])(struct cw_step *, size_t);
} listeners[CW_OP_KIND_COUNT];
static void (*of_tensors[CHECKER_COUNT + 1])(const struct cw_op *);

static void list_listeners(enum cw_op_kind kind, size_t count)
{
    struct listeners *list = &listeners[kind];
    for (size_t i = 0, before = 0, applied = 0, after = 0; i < count; i++) {
        const struct cw_subscription *on = &cw_subscriptions[i],
                                     *back = &cw_subscriptions[count - 1 - i];
        if (on->kinds >> kind & 1 && on->checker->before)
            list->before[before++] = on->checker->before;
        if (on->kinds >> kind & 1 && on->checker->applied)
            list->applied[applied++] = on->checker->applied;
        if (back->kinds >> kind & 1 && back->checker->after)
            list->after[after++] = back->checker->after;
    }
}

void cw_checkers_start(void)
{
    size_t count = 0, tensors = 0;
    for (size_t i = 0; i < CHECKER_COUNT; i++) {
        uint32_t kinds = checkers[i]->start();
        asked_kinds |= kinds;
        if (kinds & CW_PASSING_LAUNCHES)
            kinds |= CW_OP_BIT(LAUNCH);
        if (kinds)
            cw_subscriptions[count++] = (struct cw_subscription){checkers[i], kinds};
        if (kinds && checkers[i]->tensor)
            of_tensors[tensors++] = checkers[i]->tensor;
    }
    for (enum cw_op_kind kind = CW_OP_NONE + 1; kind < CW_OP_KIND_COUNT; kind++)
        list_listeners(kind, count);
}

bool cw_is_subscribed(enum cw_op_kind kind)
{
    return asked_kinds >> kind & 1 || (kind == CW_OP_LAUNCH && cw_thread.lists_kernels);
}

void cw_checkers_before(struct cw_step *steps, size_t count)
{
    const struct listeners *list = &listeners[steps->state.announced = steps->op.kind];
    for (size_t i = 0; list->before[i]; i++)
        list->before[i](steps, count);
}

void cw_checkers_applied(struct cw_step *step, const struct cw_effect *effect)
{
    const struct listeners *list = &listeners[step->op.kind];
    for (size_t i = 0; list->applied[i]; i++)
        list->applied[i](step, effect);
}

void cw_checkers_after(struct cw_step *steps, size_t count)
{
    const struct listeners *list = &listeners[steps->state.announced];
    for (size_t i = 0; list->after[i]; i++)
        list->after[i](steps, count);
}

void cw_checkers_tensor(const struct cw_op *op)
{
    for (size_t i = 0; of_tensors[i]; i++)
        of_tensors[i](op);
}

void cw_convict(struct cw_step *step, struct cw_finding *finding)
{
    finding->range = step->op.range;
    cw_finding_withdraw(step->state.held);
    step->state.held = 0;
    step->state.verdict = CW_GUILTY;
    step->state.finding = cw_finding_tell(finding);
}
