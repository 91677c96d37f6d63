/* A status that kills a context. CUDA says only that some kernel faulted; where launches are
 * listed, those that had not finished say which. */
#include "checks/zones/chunks.h"
#include "model/describe.h"
#include "process/checker.h"
#include "process/findings.h"

enum {
    CANDIDATES_MAX = 5
};

struct inquiry {
    struct cw_launch candidates[CANDIDATES_MAX]; /* the earliest first */
    unsigned count;
    bool more, explained;
    /* Of the first candidate. */
    struct cw_block given[CW_GIVEN_KEPT];
    unsigned given_count;
    /* Of any. */
    struct cw_block stale;
    const struct cw_kernel *stale_in;
};

static bool copy_block(uint64_t address, struct cw_block *copy)
{
    const struct cw_block *block = cw_block_around(address);
    if (block) {
        *copy = *block;
        copy->shape = NULL;
    }
    return block;
}

static void add_candidate(struct inquiry *inquiry, const struct cw_launch *launch)
{
    inquiry->explained |= launch->reported;
    if (launch->stale && !inquiry->stale_in && copy_block(launch->stale, &inquiry->stale) &&
        inquiry->stale.life == CW_FREED)
        inquiry->stale_in = launch->ref.kernel;
    for (unsigned i = 0; i < inquiry->count; i++) {
        const struct cw_launch_ref *known = &inquiry->candidates[i].ref;
        if (known->kernel == launch->ref.kernel && known->stack == launch->ref.stack)
            return;
    }
    if (inquiry->count < CANDIDATES_MAX)
        inquiry->candidates[inquiry->count++] = *launch;
    else
        inquiry->more = true;
}

static bool may_be_on(const struct cw_launch *launch, uint64_t devices)
{
    return !launch->moment.tick ||
           devices & cw_device_bits(cw_process.model.order.lanes[launch->moment.lane].facts.device);
}

static void gather(struct inquiry *inquiry, uint64_t devices)
{
    /* In each lane, the first mark that the device did not reach. What lies behind it never ran. */
    uint32_t stopped_at[CW_LANES] = {0};
    uint64_t first =
        cw_launch_count < CW_LAUNCHES_KEPT ? 1 : cw_launch_count - CW_LAUNCHES_KEPT + 1;
    for (uint64_t number = first; number <= cw_launch_count; number++) {
        const struct cw_launch *launch = cw_launch_at(number);
        if (cw_launch_is_finished(number) || !may_be_on(launch, devices) ||
            (launch->mark && cw_mailbox_passed(launch->context, launch->mark)))
            continue;
        if (!launch->moment.tick) {
            /* The launch that was told of the fault, which is its own only if it blocked. */
            if (!inquiry->count)
                add_candidate(inquiry, launch);
            continue;
        }
        uint32_t *stop = &stopped_at[launch->moment.lane];
        if (!*stop)
            *stop = launch->mark;
        if (*stop == launch->mark)
            add_candidate(inquiry, launch);
    }
    const struct cw_launch *launch = inquiry->candidates;
    for (unsigned i = 0; i < launch->given_count && i < CW_GIVEN_KEPT; i++)
        inquiry->given_count += copy_block(launch->given[i], &inquiry->given[inquiry->given_count]);
}

static void describe_one(struct cw_finding *finding, const struct inquiry *inquiry)
{
    for (unsigned i = 0; i < inquiry->given_count; i++)
        cw_describe_block(finding, i ? "And" : "It was given", &inquiry->given[i]);
    if (inquiry->candidates->given_count > CW_GIVEN_KEPT)
        cw_finding_add(finding, 0, "It was given more blocks as well.");
    else if (!inquiry->given_count)
        cw_finding_add(finding, 0,
                       "None of its arguments points into a live block: look for a null pointer, "
                       "or one to the host's memory.");
}

static void describe_several(struct cw_finding *finding, const struct inquiry *inquiry)
{
    for (unsigned i = 0; i < inquiry->count; i++)
        cw_finding_add(finding, inquiry->candidates[i].ref.stack, "%s kernel %s, launched",
                       i ? "Or" : "It may be", CW_KERNEL_NAME(inquiry->candidates[i].ref.kernel));
    cw_finding_add(finding, 0, "%sTo name the one kernel, %s.",
                   inquiry->more ? "Later launches had not finished either. " : "",
                   inquiry->candidates->mark
                       ? "set CUDA_LAUNCH_BLOCKING=1 and launch without graphs"
                       : "use --guard-pages or --check-each-launch");
}

static void add_cause(struct cw_finding *finding, int status)
{
    const char *cause = NULL;
    cw_classify(status, &cause);
    if (cause)
        cw_finding_add(finding, 0, "%s", cause);
}

static void describe(struct cw_finding *finding, const struct inquiry *inquiry, int status)
{
    const struct cw_launch_ref *first = &inquiry->candidates->ref;
    bool one = inquiry->count == 1, illegal = status == CUDA_ERROR_ILLEGAL_ADDRESS;
    finding->call = first->call;
    finding->stack = first->stack;
    cw_finding_set(finding, illegal ? CW_RULE_KERNEL_OVERFLOW : CW_RULE_KERNEL_FAULT,
                   "%s%s %s%s, and the context is lost", one ? "kernel " : "a kernel",
                   one ? CW_KERNEL_NAME(first->kernel) : "",
                   illegal ? "read or wrote outside its memory" : "failed with ",
                   illegal ? "" : cw_status_name(status, true));
    if (!illegal)
        add_cause(finding, status);
    if (one)
        describe_one(finding, inquiry);
    else
        describe_several(finding, inquiry);
    if (!inquiry->stale_in)
        return;
    cw_finding_add(finding, 0,
                   "A struct argument of kernel %s holds a pointer to a freed block. That is the "
                   "cause if the kernel uses it.",
                   CW_KERNEL_NAME(inquiry->stale_in));
    cw_describe_block(finding, "The freed block", &inquiry->stale);
}

/* `op` is the call that was told, or NULL if the program made none. */
static void describe_unnamed(struct cw_finding *finding, const struct cw_op *op, int status)
{
    if (op) {
        *finding = (struct cw_finding){.call = op->call, .stack = op->stack, .range = op->range};
        cw_finding_set(finding, CW_RULE_KERNEL_FAULT,
                       "%s returns %s: earlier work on the device failed, and the context is lost",
                       cw_call_name(op->call), op->refusal.status_name);
    } else {
        cw_finding_set(finding, CW_RULE_KERNEL_FAULT,
                       "work on the device failed with %s, and the program never asked",
                       cw_status_name(status, true));
    }
    add_cause(finding, status);
    if (!cw_process.options.strict)
        cw_finding_add(finding, 0,
                       "The cause is usually a kernel launched before%s. `cuwarden run "
                       "--guard-pages` can name it.",
                       op ? " this call" : " the end");
}

/* Reports a fault on these devices, unless it is known already or an earlier finding explains it.
 */
static void lose(uint64_t devices, int status, const struct cw_op *op)
{
    struct cw_model *model = &cw_process.model;
    struct inquiry inquiry = {.count = 0};
    cw_lock();
    devices &= ~model->lost_devices;
    model->lost_devices |= devices;
    if (devices)
        gather(&inquiry, devices);
    bool stray = model->fault_explained || (op && cw_op_is_move(op) && op->move.stray);
    cw_unlock();
    if (!devices || inquiry.explained || (stray && !inquiry.count))
        return;
    struct cw_finding finding = {0};
    if (inquiry.count)
        describe(&finding, &inquiry, status);
    else
        describe_unnamed(&finding, op, status);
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
