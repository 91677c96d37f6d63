/* An allocation that CUDA had no room for is a finding only if the program does not recover. */
#include <stdlib.h>
#include <string.h>

#include "annotations/scopes.h"
#include "driver/queries.h"
#include "model/words.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"

enum {
    SITES_SHOWN = 5,
    LIBRARIES_SHOWN = 3,
    /* A cache that frees and retries at every step would fill the journal. */
    JOURNALLED_MAX = 64
};

struct failure {
    struct cw_finding finding;
    enum cw_account account;
    uint32_t held;
    int status;
    const char *status_name;
    bool after_successes; /* at the same place: perhaps a loop that takes all there is */
};

static _Atomic(struct failure *) pending;
static atomic_uint failures;

struct share {
    const char *owner;
    uint64_t bytes;
};

static void add_libraries(struct cw_finding *finding, const struct cw_holding *holdings,
                          size_t count, enum cw_account account)
{
    struct share shares[LIBRARIES_SHOWN] = {0};
    for (size_t i = 0; i < count; i++) {
        const char *owner =
            cw_memory_account(holdings[i].kind) == account ? cw_owner(holdings[i].stack) : NULL;
        for (struct share *share = shares; owner && share < shares + LIBRARIES_SHOWN; share++) {
            if (!share->owner || !strcmp(share->owner, owner)) {
                *share = (struct share){owner, share->bytes + holdings[i].live.bytes};
                break;
            }
        }
    }
    for (const struct share *share = shares; share < shares + LIBRARIES_SHOWN && share->owner;
         share++)
        cw_finding_add(finding, 0, "%s holds %s of that.", share->owner, CW_SIZE(share->bytes));
}

static void add_sites(struct cw_finding *finding, const struct cw_holding *holdings, size_t count,
                      enum cw_account account)
{
    for (size_t i = 0, shown = 0; i < count && shown < SITES_SHOWN; i++) {
        const struct cw_holding *holding = &holdings[i];
        if (cw_memory_account(holding->kind) != account)
            continue;
        shown++;
        cw_finding_add(finding, holding->stack, "Live: %s in %s from %s",
                       CW_SIZE(holding->live.bytes),
                       CW_COUNT(holding->live.count, cw_memory_noun(holding->kind)),
                       cw_call_name(holding->call));
    }
}

struct device_tally {
    int device;
    uint64_t bytes;
};

static void add_if_on_device(struct cw_block *block, void *data)
{
    struct device_tally *tally = data;
    if (block->device == tally->device && cw_memory_account(block->kind) == CW_ACCOUNT_DEVICE)
        tally->bytes += block->bytes;
}

static void add_device(struct cw_finding *finding)
{
    uint64_t available, total;
    struct device_tally seen = {cw_current_device(), 0};
    if (!cw_device_memory(&available, &total))
        return;
    cw_lock();
    cw_registry_each(&cw_process.model.registry, add_if_on_device, &seen);
    cw_unlock();
    uint64_t used = total - available;
    cw_finding_add(finding, 0,
                   "Device %d has %s free of %s. Of what is used, %s is not in this process's "
                   "blocks: contexts, code, pools' reserves, rounding, and other processes.",
                   seen.device, CW_SIZE(available), CW_SIZE(total),
                   CW_SIZE(used > seen.bytes ? used - seen.bytes : 0));
}

static void explain(struct failure *failure, const struct cw_op *op)
{
    static const char *const accounts[] = {"device", "managed", "pinned"};
    struct cw_finding *finding = &failure->finding;
    uint64_t bytes = op->bytes;
    size_t count;
    *finding = (struct cw_finding){.call = op->call, .stack = op->stack, .range = op->range};
    cw_finding_set(finding, CW_RULE_API_FAILURE, "%s runs out of memory asking for %s (%s)",
                   cw_call_name(op->call), CW_SIZE(bytes), CW_BYTES(bytes));
    if (failure->account == CW_ACCOUNT_UNCOUNTED)
        return;
    if (failure->account == CW_ACCOUNT_DEVICE)
        add_device(finding);
    cw_lock();
    uint64_t live = cw_process.model.totals.live_bytes[failure->account];
    struct cw_holding *holdings = cw_sites_holdings(cw_process.model.sites, &count);
    cw_unlock();
    cw_finding_add(finding, 0, "The process holds %s of %s memory.", CW_SIZE(live),
                   accounts[failure->account]);
    for (size_t i = 0; i < count; i++)
        failure->after_successes |= holdings[i].stack == op->stack;
    add_libraries(finding, holdings, count, failure->account);
    add_sites(finding, holdings, count, failure->account);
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
    failure->account = cw_memory_account(op->memory);
    failure->status = status;
    failure->status_name = op->refusal.status_name;
    explain(failure, op);
    if (failures++ < JOURNALLED_MAX) {
        failure->held = cw_finding_hold(&failure->finding);
        cw_finding_answered(failure->held, status, op->refusal.status_name);
    }
    drop(atomic_exchange(&pending, failure));
}

/* Falling back on managed or pinned memory is a recovery too. */
static void succeeded(const struct cw_op *op)
{
    if (atomic_load_explicit(&pending, memory_order_relaxed) &&
        cw_memory_account(op->memory) != CW_ACCOUNT_UNCOUNTED)
        drop(atomic_exchange(&pending, NULL));
}

static void finish(const struct cw_exit *exit)
{
    struct failure *failure = atomic_exchange(&pending, NULL);
    if (!failure)
        return;
    cw_finding_withdraw(failure->held);
    if (exit->status || !failure->after_successes)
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

const struct cw_checker cw_out_of_memory_checker = {
    .start = start, .after = after, .finish = finish};
