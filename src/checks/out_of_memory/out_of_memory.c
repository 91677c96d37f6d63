/* An allocation that CUDA had no room for is a finding only if the program does not recover. */
#include <stdlib.h>
#include <string.h>

#include "annotations/scopes.h"
#include "checks/out_of_memory/cache.h"
#include "driver/queries.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"

enum {
    /* A cache that frees and retries at every step would fill the journal. */
    JOURNALLED_MAX = 64
};

struct failure {
    struct cw_finding finding;
    uint32_t held;
    int status;
    const char *status_name;
    uint32_t thread;
    bool others_went_on;
    bool after_successes; /* at the same place: perhaps a loop that takes all there is */
};

static _Atomic(struct failure *) pending;
static atomic_uint failures;
static _Thread_local bool was_refused; /* by CUDA, since the thread's last tensor */

static void add_holding(struct cw_mistake_out_of_memory *found, const struct cw_holding *holding)
{
    if (found->site_count < CW_SITES_NAMED)
        found->sites[found->site_count++] = *holding;
    const char *owner = cw_owner(holding->stack);
    for (int i = 0; owner && i < CW_LIBRARIES_NAMED; i++) {
        struct cw_share *share = &found->libraries[i];
        if (!share->owner || !strcmp(share->owner, owner)) {
            *share = (struct cw_share){owner, share->bytes + holding->live.bytes};
            break;
        }
    }
}

static void add_if_on_device(struct cw_block *block, void *data)
{
    struct cw_device_facts *device = data;
    if (block->device == device->number && cw_memory_account(block->kind) == CW_ACCOUNT_DEVICE)
        device->in_blocks += block->bytes;
}

static struct cw_device_facts describe_device(void)
{
    struct cw_device_facts device = {.number = cw_current_device()};
    if (!cw_device_memory(&device.available, &device.total))
        return device;
    cw_lock();
    cw_registry_each(&cw_process.model.registry, add_if_on_device, &device);
    cw_unlock();
    return device;
}

static void explain_cache(struct failure *failure, const struct cw_op *op)
{
    struct cw_finding *finding = &failure->finding;
    struct cw_model *model = &cw_process.model;
    *finding = (struct cw_finding){.call = op->call, .stack = op->stack, .range = op->range};
    CW_FOUND(finding, cache_exhausted, .bytes = op->bytes, .device = describe_device(),
             .capped = !was_refused);
    cw_lock();
    cw_describe_cache(model, op, &finding->cache_exhausted.cache);
    const struct cw_site *site = cw_site_for(&model->sites, op->stack, op->memory);
    failure->after_successes = site && site->holding.live.count;
    cw_unlock();
}

static void explain(struct failure *failure, const struct cw_op *op)
{
    struct cw_finding *finding = &failure->finding;
    struct cw_mistake_out_of_memory *found = &finding->out_of_memory;
    *finding = (struct cw_finding){.call = op->call, .stack = op->stack, .range = op->range};
    CW_FOUND(finding, out_of_memory, .bytes = op->bytes, .account = cw_memory_account(op->memory));
    if (found->account == CW_ACCOUNT_UNCOUNTED)
        return;
    if (found->account == CW_ACCOUNT_DEVICE)
        found->device = describe_device();
    size_t count;
    cw_lock();
    found->live_bytes = cw_process.model.totals.live_bytes[found->account];
    struct cw_holding *holdings = cw_sites_holdings(cw_process.model.sites, &count);
    cw_unlock();
    for (size_t i = 0; i < count; i++) {
        failure->after_successes |= holdings[i].stack == op->stack;
        if (cw_memory_account(holdings[i].kind) == found->account)
            add_holding(found, &holdings[i]);
    }
    free(holdings);
}

static void drop(struct failure *failure)
{
    if (failure)
        cw_finding_withdraw(failure->held);
    free(failure);
}

static void failed(const struct cw_op *op, int status)
{
    if (cw_scopes_take(CW_RULE_API_FAILURE))
        return;
    struct failure *failure = calloc(1, sizeof *failure);
    if (!failure)
        return;
    failure->status = status;
    failure->thread = cw_thread_id();
    failure->status_name = op->refusal.status_name;
    (cw_memory_is_tensor(op->memory) ? explain_cache : explain)(failure, op);
    was_refused = true;
    if (failures++ < JOURNALLED_MAX) {
        failure->held = cw_finding_hold(&failure->finding);
        cw_finding_answered(failure->held, status, op->refusal.status_name);
    }
    drop(atomic_exchange(&pending, failure));
}

/* Another thread may have caught a framework's exception. But it may also be a data loader that
 * goes on while the job dies, so then the exit status decides. */
static void recovered(void)
{
    if (!atomic_load_explicit(&pending, memory_order_relaxed))
        return;
    struct failure *failure = atomic_exchange(&pending, NULL), *none = NULL;
    if (failure && failure->finding.mistake == CW_MISTAKE_cache_exhausted &&
        failure->thread != cw_thread_id()) {
        cw_finding_withdraw(failure->held);
        failure->held = 0;
        failure->others_went_on = true;
        if (atomic_compare_exchange_strong(&pending, &none, failure))
            return;
    }
    drop(failure);
}

/* Falling back on managed or pinned memory is a recovery too. */
static void succeeded(const struct cw_op *op)
{
    if (cw_memory_account(op->memory) != CW_ACCOUNT_UNCOUNTED)
        recovered();
}

static void finish(const struct cw_exit *exit)
{
    struct failure *failure = atomic_exchange(&pending, NULL);
    if (!failure)
        return;
    cw_finding_withdraw(failure->held);
    if (failure->others_went_on)
        cw_finding_doubt(&failure->finding);
    if (exit->status || !(failure->after_successes || failure->others_went_on))
        cw_finding_answered(cw_finding_tell(&failure->finding), failure->status,
                            failure->status_name);
    free(failure);
}

static uint32_t start(void)
{
    return CW_OP_BIT(ALLOC);
}

static void after(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    if (op->outcome == CW_ACCEPTED)
        succeeded(op);
    else if (op->outcome == CW_OUT_OF_MEMORY && !cw_step_is_judged(steps) &&
             (op->memory != CW_MEMORY_RESERVATION || !op->refusal.may_be_probe))
        failed(op, steps->status);
}

/* The cache's own account replaces that of the calls that CUDA refused it. CuPy tells of every
 * failure alike, also of those that follow a kernel's fault. */
static void see_tensor(const struct cw_op *op)
{
    if (op->kind != CW_OP_ALLOC)
        return;
    if (op->outcome != CW_OUT_OF_MEMORY && op->memory == CW_MEMORY_TENSOR)
        recovered();
    else if (op->outcome == CW_OUT_OF_MEMORY && !cw_model_is_lost(&cw_process.model, op->device))
        failed(op, 0);
    was_refused = false;
}

const struct cw_checker cw_out_of_memory_checker = {
    .start = start, .after = after, .tensor = see_tensor, .finish = finish};
