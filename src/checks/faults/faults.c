/* CUDA says only that some kernel faulted. The launches that had not finished say which. */
#include "device/launches.h"
#include "model/describe.h"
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

static bool told; /* under the model's lock */

void cw_launches_context_ended(void)
{
    cw_lock();
    told = false;
    cw_unlock();
}

static bool copy_block(uint64_t address, struct cw_block *copy)
{
    const struct cw_chunk *chunk = cw_chunk_holding(address);
    const struct cw_block *block =
        chunk ? &chunk->block
              : cw_registry_holding(&cw_process.model.registry, CW_SPACE_ADDRESS, address);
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
        inquiry->stale_in = launch->is.kernel;
    for (unsigned i = 0; i < inquiry->count; i++) {
        const struct cw_handed *known = &inquiry->candidates[i].is;
        if (known->kernel == launch->is.kernel && known->stack == launch->is.stack)
            return;
    }
    if (inquiry->count < CANDIDATES_MAX)
        inquiry->candidates[inquiry->count++] = *launch;
    else
        inquiry->more = true;
}

static void gather(struct inquiry *inquiry)
{
    /* In each lane, the first mark that the device did not reach. What lies behind it never ran. */
    uint32_t stopped_at[CW_LANES] = {0};
    uint64_t first =
        cw_launch_count < CW_LAUNCHES_KEPT ? 1 : cw_launch_count - CW_LAUNCHES_KEPT + 1;
    for (uint64_t number = first; number <= cw_launch_count; number++) {
        const struct cw_launch *launch = &cw_launches[number % CW_LAUNCHES_KEPT];
        if (cw_launch_is_finished(number) ||
            (launch->mark && cw_station_passed(launch->station, launch->mark)))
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
        cw_finding_add(finding, inquiry->candidates[i].is.stack, "%s kernel %s, launched",
                       i ? "Or" : "It may be", CW_KERNEL_NAME(inquiry->candidates[i].is.kernel));
    cw_finding_add(finding, 0, "%sTo name the one kernel, %s.",
                   inquiry->more ? "Later launches had not finished either. " : "",
                   inquiry->candidates->mark
                       ? "set CUDA_LAUNCH_BLOCKING=1 and launch without graphs"
                       : "use --guard-pages or --check-each-launch");
}

static void describe(struct cw_finding *finding, const struct inquiry *inquiry, int status)
{
    const struct cw_handed *first = &inquiry->candidates->is;
    bool one = inquiry->count == 1, illegal = status == CUDA_ERROR_ILLEGAL_ADDRESS;
    finding->call = first->call;
    finding->stack = first->stack;
    cw_finding_set(finding, illegal ? CW_RULE_KERNEL_OVERFLOW : CW_RULE_API_FAILURE,
                   "%s%s %s%s, and the context is lost", one ? "kernel " : "a kernel",
                   one ? CW_KERNEL_NAME(first->kernel) : "",
                   illegal ? "read or wrote outside its memory" : "failed with ",
                   illegal ? "" : cw_status_name(status, true));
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

/* CW_CLEAN if no kernel can be named. */
static enum cw_verdict inquire(int status, struct cw_finding *finding)
{
    struct inquiry inquiry = {.count = 0};
    cw_lock();
    bool known = told || cw_process.model.context_lost;
    if (!known)
        gather(&inquiry);
    told |= inquiry.count > 0;
    cw_unlock();
    if (known || inquiry.explained)
        return CW_EXCUSED;
    if (!inquiry.count)
        return CW_CLEAN;
    describe(finding, &inquiry, status);
    return CW_GUILTY;
}

void cw_explain_fault(struct cw_step *steps, size_t count)
{
    struct cw_finding finding = {0};
    enum cw_verdict verdict = inquire(steps->status, &finding);
    if (verdict == CW_CLEAN)
        return;
    for (struct cw_step *step = steps; step < steps + count; step++) {
        cw_finding_withdraw(step->state.held);
        step->state.held = 0;
        step->state.verdict = CW_EXCUSED;
    }
    if (verdict == CW_GUILTY)
        cw_finding_answered(cw_finding_tell(&finding), steps->status,
                            cw_status_name(steps->status, true));
}

void cw_explain_unnoticed_fault(CUresult status)
{
    struct cw_finding finding = {0};
    const char *hint;
    if (cw_classify(status, &hint) != CW_CONTEXT_LOST)
        return;
    enum cw_verdict verdict = inquire(status, &finding);
    if (verdict == CW_GUILTY)
        cw_finding_report(&finding);
    cw_lock();
    cw_process.model.context_lost |= verdict != CW_CLEAN;
    cw_unlock();
}
