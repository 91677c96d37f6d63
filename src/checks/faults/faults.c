/* A status that kills a context. CUDA says only that some kernel faulted; where launches are
 * listed, those that had not finished say which. */
#include "checks/kernels/misses.h"
#include "checks/zones/chunks.h"
#include "process/checker.h"
#include "process/findings.h"

enum {
    CANDIDATES_MAX = 5
};

struct inquiry {
    struct cw_launch first; /* the earliest candidate */
    struct cw_mistake_fault_in_launch found;
    struct cw_candidates in_flight; /* where launches are not listed */
    bool explained;
};

static void add_candidate(struct inquiry *inquiry, const struct cw_launch *launch)
{
    struct cw_mistake_fault_in_launch *found = &inquiry->found;
    struct cw_candidates *candidates = &found->candidates;
    const char *kernel = launch->ref.kernel->symbol;
    inquiry->explained |= launch->reported;
    if (launch->stale && !found->stale_in) {
        found->stale = cw_facts_of(cw_block_around(launch->stale));
        found->stale_in = found->stale.freed ? kernel : NULL;
    }
    for (unsigned i = 0; i < candidates->count; i++) {
        if (candidates->list[i].kernel == kernel && candidates->list[i].stack == launch->ref.stack)
            return;
    }
    if (!candidates->count)
        inquiry->first = *launch;
    if (candidates->count < CANDIDATES_MAX)
        cw_candidates_add(candidates, kernel, launch->ref.stack);
    else
        candidates->more = true;
}

static bool may_be_on(struct cw_moment moment, uint64_t devices)
{
    return !moment.tick ||
           devices & cw_device_bits(cw_process.model.order.lanes[moment.lane].facts.device);
}

static void gather(struct inquiry *inquiry, uint64_t devices)
{
    /* In each lane, the first launch whose mark the device did not reach. What lies behind that
     * mark never ran. */
    const struct cw_launch *stopped_at[CW_LANES] = {0};
    for (const uint64_t *number = cw_launches_pending(); *number; number++) {
        const struct cw_launch *launch = cw_launch_at(*number);
        struct cw_moment moment = launch->moment;
        if (!may_be_on(moment, devices))
            continue;
        if (!moment.tick) {
            /* The launch that was told of the fault, which is its own only if it blocked; or one
             * that another thread is still making. */
            if (!inquiry->found.candidates.count || launch->thread != cw_thread_id())
                add_candidate(inquiry, launch);
            continue;
        }
        const struct cw_launch *stop = stopped_at[moment.lane];
        if (!stop && launch->mark)
            stopped_at[moment.lane] = launch;
        if (!stop || *number <= stop->ref.number + stop->overtakers)
            add_candidate(inquiry, launch);
    }
    struct cw_mistake_fault_in_launch *found = &inquiry->found;
    for (unsigned i = 0; i < inquiry->first.given_count && i < CW_GIVEN_KEPT; i++) {
        found->given[found->given_count] = cw_facts_of(cw_block_around(inquiry->first.given[i]));
        found->given_count += found->given[found->given_count].known;
    }
    found->given_more = inquiry->first.given_count > CW_GIVEN_KEPT;
    found->marked = inquiry->first.mark;
    cw_kernels_in_flight(devices, &inquiry->in_flight);
}

/* `op` is the call that was told, or NULL if the program made none. */
static struct cw_finding finding_of(const struct inquiry *inquiry, int status,
                                    const struct cw_op *op)
{
    struct cw_finding finding = {0};
    const char *cause = NULL;
    cw_classify(status, &cause);
    unsigned candidates = inquiry->found.candidates.count;
    if (op)
        finding = (struct cw_finding){.call = op->call, .stack = op->stack, .range = op->range};
    if (!candidates) {
        CW_FOUND(&finding, fault, op ? op->refusal.status_name : cw_status_name(status, true),
                 cause, cw_process.options.strict, inquiry->in_flight);
        return finding;
    }
    const struct cw_launch_ref *first = &inquiry->first.ref;
    if (candidates == 1)
        finding = (struct cw_finding){.call = first->call, .stack = first->stack};
    cw_finding_start(&finding, CW_MISTAKE_fault_in_launch);
    finding.fault_in_launch = inquiry->found;
    finding.fault_in_launch.status = cw_status_name(status, true);
    finding.fault_in_launch.cause = cause;
    finding.kernel = candidates == 1 ? first->kernel->symbol : NULL;
    if (status != CUDA_ERROR_ILLEGAL_ADDRESS)
        finding.rule = CW_RULE_KERNEL_FAULT;
    return finding;
}

/* Reports a fault on these devices, unless it is known already or an earlier finding explains it.
 */
static void lose(uint64_t devices, int status, const struct cw_op *op)
{
    struct cw_model *model = &cw_process.model;
    struct inquiry inquiry = {0};
    cw_misses_judge_at_fault(devices, status, op ? op->refusal.status_name : NULL);
    cw_lock();
    devices &= ~model->lost_devices;
    model->lost_devices |= devices;
    if (devices)
        gather(&inquiry, devices);
    bool stray = model->fault_explained || (op && cw_op_is_move(op) && op->move.stray);
    cw_unlock();
    if (!devices || inquiry.explained || (stray && !inquiry.found.candidates.count))
        return;
    struct cw_finding finding = finding_of(&inquiry, status, op);
    cw_finding_answered(cw_finding_tell(&finding), op ? status : 0,
                        op ? op->refusal.status_name : NULL);
}

/* Asks every context, since a call can be told of a fault on another device than the current one.
 */
static uint64_t faulted_devices(int *status)
{
    uint64_t devices = 0;
    for (const struct cw_context *context = cw_contexts; context; context = context->next) {
        CUresult fault = cw_context_fault(context);
        if (fault && !cw_model_is_lost(&cw_process.model, context->device))
            *status = fault;
        devices |= fault ? cw_device_bits(context->device) : 0;
    }
    return devices;
}

static void context_lost(struct cw_step *steps, size_t count)
{
    for (struct cw_step *step = steps; step < steps + count; step++) {
        cw_finding_withdraw(step->state.held);
        step->state.held = 0;
        step->state.verdict = CW_EXCUSED;
    }
    if (steps->op.excused)
        return;
    int status;
    uint64_t devices = faulted_devices(&status);
    lose(devices ? devices : cw_device_bits(cw_context_device(0)), steps->status, &steps->op);
}

static void look_for_unnoticed_fault(void)
{
    int status = 0;
    cw_lock();
    bool launched = cw_process.model.totals.kernels;
    cw_unlock();
    uint64_t devices = launched ? faulted_devices(&status) : 0;
    if (status)
        lose(devices, status, NULL);
}

static uint32_t start(void)
{
    return CW_OP_BIT(RESET);
}

static void before_reset(struct cw_step *steps, size_t count)
{
    (void)steps;
    (void)count;
    look_for_unnoticed_fault();
}

const struct cw_checker cw_faults_checker = {.start = start,
                                             .before = before_reset,
                                             .context_lost = context_lost,
                                             .exiting = look_for_unnoticed_fault};
