#include "checks/host/downloads.h"

#include <dlfcn.h>

#include "checks/host/host.h"
#include "checks/zones/chunks.h"
#include "model/internal.h"
#include "process/findings.h"
#include "process/time_share.h"
#include "shim/pages.h"
#include "stacks/stacks.h"
#include "stacks/unwind.h"

enum {
    PAGE = 4096,
    FLAG_BYTES = 8 /* a program may poll a target of this size to learn that it has arrived */
};

struct watch {
    struct cw_interval target, pages;
    struct cw_block_facts block;
    struct cw_moment moment;
    const struct cw_context *context;
    uint64_t stream;
    uint32_t mark, stack, range;
    enum cw_call call;
    bool in_graph;
};

/* Under the model's lock. A slot is in use while it has a target. */
static struct watch watches[CW_PROTECTIONS];
static atomic_uint watch_count;
static struct cw_deferred *_Atomic found; /* in a signal handler, which cannot print */
static _Thread_local struct watch added;  /* the last download of this thread's call */

static const struct cw_pages *pages;
static struct cw_time_share budget;
static struct cw_model *const model = &cw_process.model;

static void drop(unsigned slot)
{
    uint64_t start = cw_now();
    pages->release(slot);
    watches[slot].target.end = 0;
    watch_count--;
    cw_time_share_charge(&budget, start, cw_now() - start);
}

static void drop_within(uint64_t first, uint64_t end)
{
    for (unsigned slot = 0; watch_count && slot < CW_PROTECTIONS; slot++) {
        if (watches[slot].target.end && watches[slot].pages.first < end &&
            first < watches[slot].pages.end)
            drop(slot);
    }
}

/* The mark lands a moment after the copy, but ahead of anything else that could tell of its end. In
 * a graph, the nodes behind the copy come first, and a kernel among them might tell. */
static void on_touch(unsigned slot, uint64_t address, uint64_t instruction)
{
    if (!cw_process.watching || cw_is_reentered() || (instruction && cw_has_interrupted("libcuda")))
        return;
    cw_lock();
    struct watch watch = watches[slot];
    bool is_early =
        address >= watch.target.first && address < watch.target.end && !model->lost_devices;
    bool pending = is_early && !cw_mailbox_passed(watch.context, watch.mark);
    is_early = (pending && !watch.in_graph) ||
               (is_early && !cw_order_may_be_unseen(&model->order, watch.moment, CW_NO_LANE));
    cw_unlock();
    if (!is_early)
        return;
    uint64_t bytes = watch.target.end - watch.target.first;
    struct cw_finding finding = {.call = watch.call,
                                 .stack = instruction ? cw_stack_at_fault(instruction)
                                                      : cw_stack_capture(),
                                 .range = watch.range,
                                 .in_graph = watch.in_graph};
    CW_FOUND(&finding, target_touched, watch.target.first, bytes, watch.stream, watch.stack,
             pending);
    finding.address = address;
    finding.block = watch.block;
    if (!pending || watch.in_graph || bytes <= FLAG_BYTES)
        cw_finding_doubt(&finding);
    cw_lock();
    struct cw_deferred *list = found;
    cw_defer(&list, &finding);
    found = list;
    cw_unlock();
}

/* PyTorch's pinned cache rounds a tensor up to a power of two, and gives it a block of that size.
 */
static bool ends_only_tensor(const struct cw_chunk *chunk, const struct cw_span *span)
{
    const struct cw_block *tensor = cw_registry_piece(&model->registry, chunk->block, span->first);
    return tensor && tensor->life != CW_FREED && tensor->address == chunk->address &&
           span->end == cw_block_end(tensor) && chunk->bytes < 2 * tensor->bytes;
}

/* The target, with any padding beside it that is cuwarden's or a cache's. */
static struct cw_interval with_padding(const struct cw_resolved *to)
{
    const struct cw_chunk *chunk = cw_chunk_of(to->block);
    const struct cw_span *span = &to->span;
    if (!chunk || !cw_chunk_owns(chunk, span->first) || span->end > cw_chunk_block_end(chunk))
        return (struct cw_interval){span->first, span->end};
    bool is_last = span->end == cw_chunk_block_end(chunk) || ends_only_tensor(chunk, span);
    return (struct cw_interval){span->first == chunk->address ? chunk->base : span->first,
                                is_last ? chunk->base + chunk->size : span->end};
}

/* Only pages with nothing else of the program's on them: another touch there would be right, and
 * might come from a thread or a system call that cannot take the fault. */
static struct cw_interval pages_of(const struct cw_resolved *to)
{
    struct cw_interval padded = with_padding(to);
    struct cw_interval whole = {(padded.first + PAGE - 1) / PAGE * PAGE, padded.end / PAGE * PAGE};
    uint64_t lowest = to->span.first / PAGE * PAGE,
             highest = (to->span.end + PAGE - 1) / PAGE * PAGE;
    return (struct cw_interval){whole.first > lowest ? whole.first : lowest,
                                whole.end < highest ? whole.end : highest};
}

static void see_copy(struct cw_op *op)
{
    struct cw_move move;
    cw_resolve(model, op, &move);
    const struct cw_resolved *to = &move.sides[0];
    struct cw_moment moment = cw_order_latest(&model->order, op->lane);
    /* A stack's pages would stay protected after the function has returned, where no handler can
     * run. */
    if (!cw_host_is_pinned(to) || cw_span_has_gaps(&to->span) || cw_host_is_on_stack(to->block) ||
        cw_order_precedes(&model->order, moment, CW_NO_LANE))
        return;
    struct cw_interval range = pages_of(to);
    if (range.first < range.end)
        added = (struct watch){{to->span.first, to->span.end},
                               range,
                               cw_facts_of(to->block),
                               moment,
                               .stream = op->stream,
                               .stack = op->stack,
                               .range = op->range,
                               .call = op->call,
                               .in_graph = op->in_graph};
}

void cw_downloads_see(struct cw_op *op)
{
    for (unsigned slot = 0; watch_count && slot < CW_PROTECTIONS; slot++) {
        if (watches[slot].target.end &&
            !cw_model_is_unordered(model, watches[slot].moment, CW_NO_LANE))
            drop(slot);
    }
    /* Until a host function or a value lets its stream go on, the target is still the CPU's. */
    if (op->kind == CW_OP_COPY && op->async && op->lane != CW_NO_LANE &&
        op->outcome == CW_ACCEPTED && cw_process.options.kernels &&
        !cw_order_is_gated(&model->order, op->lane) && cw_time_share_allows(&budget, cw_now()))
        see_copy(op);
}

/* After these, code that cuwarden does not follow may rightly learn that a download is done. */
static bool may_signal(const struct cw_op *op)
{
    if (op->kind == CW_OP_LAUNCH)
        return op->address || op->launch.reaches_host;
    return op->kind == CW_OP_RESET || (op->kind == CW_OP_ORDER && op->order.work != CW_PLAIN_WORK);
}

void cw_downloads_forget(uint64_t first, uint64_t end)
{
    if (!watch_count)
        return;
    cw_lock();
    drop_within(first, end);
    cw_unlock();
}

void cw_downloads_before(const struct cw_op *op)
{
    bool frees_host = op->kind == CW_OP_FREE &&
                      (op->memory == CW_MEMORY_PINNED || op->memory == CW_MEMORY_REGISTERED);
    if (frees_host || may_signal(op))
        cw_downloads_forget(0, UINT64_MAX);
}

/* Where the device shares the CPU's page tables, it would fault too. */
static bool can_protect(const struct cw_context *context)
{
    static atomic_bool tried;
    int shared = 1;
    if (!tried) {
        pages = cw_process.shim->lookup(RTLD_DEFAULT, "cuwarden_pages");
        dlerror();
        tried = true;
    }
    return pages && context &&
           !cw_driver.cuDeviceGetAttribute(
               &shared, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
               context->device) &&
           !shared;
}

static void protect(struct watch *watch)
{
    struct cw_context *context = cw_mailbox_open();
    uint64_t start = cw_now();
    if (!can_protect(context) || !(watch->mark = cw_mailbox_mark(context, (CUstream)watch->stream)))
        return;
    watch->context = context;
    cw_lock();
    drop_within(watch->pages.first, watch->pages.end);
    unsigned slot = 0;
    while (slot < CW_PROTECTIONS && watches[slot].target.end)
        slot++;
    if (slot < CW_PROTECTIONS && cw_model_is_unordered(model, watch->moment, CW_NO_LANE) &&
        pages->protect(slot, watch->pages.first, watch->pages.end, on_touch)) {
        watches[slot] = *watch;
        watch_count++;
    }
    cw_unlock();
    cw_time_share_charge(&budget, start, cw_now() - start);
}

void cw_downloads_report(void)
{
    if (!found)
        return;
    cw_lock();
    struct cw_deferred *list = atomic_exchange(&found, NULL);
    cw_unlock();
    cw_report_deferred(list);
}

void cw_downloads_after(const struct cw_op *call)
{
    if (added.target.end && !(call->kind == CW_OP_LAUNCH && call->launch.reaches_host))
        protect(&added);
    added.target.end = 0;
    cw_downloads_report();
}
