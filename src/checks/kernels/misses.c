#include "checks/kernels/misses.h"

#include <stdlib.h>
#include <utlist.h>

#include "checks/kernels/untouched.h"
#include "device/marks.h"
#include "process/findings.h"
#include "process/process.h"

enum {
    WAITING_MAX = 256
};

struct miss {
    struct cw_miss_report report;
    struct cw_run *run;
    struct miss *next;
};

struct fault {
    uint64_t devices;
    int status;
    const char *name;
};

/* Under CW_LOCK_VERDICTS. The oldest first. */
static struct miss *waiting;
static atomic_uint waiting_count;

static void add(const struct cw_miss_report *report)
{
    struct miss *miss;
    LL_FOREACH (waiting, miss) {
        if (miss->report.launch == report->launch && miss->report.site == report->site &&
            miss->report.miss == report->miss)
            return; /* from an earlier launch of the same graph */
    }
    cw_lock();
    struct cw_run *run = cw_run_find(report->launch);
    miss = run && report->site < run->twin->facts->site_count ? malloc(sizeof *miss) : NULL;
    if (miss) {
        *miss = (struct miss){*report, cw_run_hold(run), NULL};
        LL_APPEND(waiting, miss);
        waiting_count++;
    }
    cw_unlock();
}

void cw_misses_add(const struct cw_miss_report *report)
{
    cw_acquire(CW_LOCK_VERDICTS);
    add(report);
    cw_release(CW_LOCK_VERDICTS);
}

/* A fault can cut a thread off between taking its number and writing its report. */
static void read_ring(struct cw_workspace *workspace, bool skips_gaps)
{
    struct cw_channel *channel = workspace->channel;
    uint32_t count = channel->report_count;
    if (count - workspace->reports_read > CW_MISS_REPORTS)
        workspace->reports_read = count - CW_MISS_REPORTS;
    for (; workspace->reports_read != count; workspace->reports_read++) {
        struct cw_miss_report *report =
            &channel->reports[workspace->reports_read % CW_MISS_REPORTS];
        if (__atomic_load_n(&report->sequence, __ATOMIC_ACQUIRE) == workspace->reports_read + 1)
            add(report);
        else if (!skips_gaps)
            break;
    }
}

static bool is_anything_new(void)
{
    bool found = waiting_count;
    for (const struct cw_context *context = cw_contexts; context && !found;
         context = context->next) {
        const struct cw_workspace *workspace = context->workspace;
        found = workspace && workspace->open &&
                workspace->channel->report_count != workspace->reports_read;
    }
    return found;
}

static void tell(const struct cw_deferred *found, const struct fault *fault)
{
    bool is_fault = fault && fault->name && found->finding.rule == CW_RULE_KERNEL_FAULT;
    cw_finding_answered(cw_finding_tell(&found->finding), is_fault ? fault->status : 0,
                        is_fault ? fault->name : NULL);
}

/* The unrolled copies of one line are one mistake. */
static bool is_repeat(const struct miss *miss, const struct miss *judged)
{
    const struct cw_ptx_site *sites = miss->run->twin->facts->sites;
    for (; judged; judged = judged->next) {
        if (judged->run == miss->run && judged->report.miss == miss->report.miss &&
            cw_sites_are_alike(&sites[judged->report.site], &sites[miss->report.site]))
            return true;
    }
    return false;
}

static void release_all(struct miss *list)
{
    cw_lock();
    for (struct miss *next; list; list = next) {
        next = list->next;
        cw_run_release(list->run);
        free(list);
    }
    cw_unlock();
}

static struct cw_deferred *judge_waiting(bool all, const struct fault *fault)
{
    struct cw_deferred *found = NULL;
    struct miss *convicted = NULL, *acquitted = NULL;
    struct cw_evidence evidence = {0};
    for (struct miss **link = &waiting, *miss; (miss = *link);) {
        struct cw_run *run = miss->run;
        cw_lock();
        bool has_run = cw_run_has_run(run);
        cw_unlock();
        if (!has_run && !all && waiting_count <= WAITING_MAX) {
            link = &miss->next;
            continue;
        }
        *link = miss->next;
        waiting_count--;
        if (evidence.run != run)
            evidence = (struct cw_evidence){
                run,
                has_run && !fault
                    ? cw_slab_fetch(run->slab, run->position, run->twin->facts->site_count)
                    : NULL,
                .faulted = fault && !has_run && fault->status == CUDA_ERROR_ILLEGAL_ADDRESS &&
                           fault->devices & cw_device_bits(run->twin->context->device)};
        struct cw_finding finding;
        evidence.report = &miss->report;
        bool was_made = miss->report.miss != CW_MISS_UNTOUCHED ||
                        cw_untouched_find_access(&evidence, &miss->report);
        if (was_made && !is_repeat(miss, convicted) && cw_judge_miss(&evidence, &finding)) {
            cw_defer(&found, &finding);
            LL_PREPEND(convicted, miss);
        } else {
            LL_PREPEND(acquitted, miss);
        }
    }
    release_all(convicted);
    release_all(acquitted);
    return found;
}

static void judge(bool all, const struct fault *fault)
{
    if (!cw_process.options.kernels || !is_anything_new())
        return;
    cw_marks_poll();
    cw_acquire(CW_LOCK_VERDICTS);
    for (const struct cw_context *context = cw_contexts; context; context = context->next) {
        if (context->workspace && context->workspace->open)
            read_ring(context->workspace, fault);
    }
    struct cw_deferred *found = judge_waiting(all, fault);
    cw_release(CW_LOCK_VERDICTS);
    for (struct cw_deferred *next; found; found = next) {
        next = found->next;
        tell(found, fault);
        free(found);
    }
}

void cw_misses_judge(enum cw_which_misses which)
{
    judge(which == CW_ALL_MISSES, NULL);
}

void cw_misses_judge_at_fault(uint64_t devices, int status, const char *name)
{
    judge(true, &(struct fault){devices, status, name});
}
