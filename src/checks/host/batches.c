#include "checks/host/batches.h"

#include "checks/host/host.h"
#include "device/mailbox.h"
#include "model/internal.h"
#include "process/findings.h"
#include "process/process.h"
#include "stacks/stacks.h"

enum {
    SOURCES_MAX = 64
};

struct source {
    uint64_t first, end, stream;
    struct cw_moment moment;
    const struct cw_context *context;
    uint32_t mark, stack, range, item;
    enum cw_call call;
};

/* The latest ones, under CW_LOCK_REGISTRATIONS. */
static struct source sources[SOURCES_MAX];
static atomic_uint source_count;

static bool is_deferred(struct cw_op *op, struct cw_span *span, struct cw_moment *moment)
{
    if (op->kind != CW_OP_COPY || !op->item || op->in_graph || op->move.reads_in_call ||
        op->outcome != CW_ACCEPTED || op->lane == CW_NO_LANE)
        return false;
    struct cw_move move;
    cw_lock();
    cw_resolve(&cw_process.model, op, &move);
    *moment = cw_order_latest(&cw_process.model.order, op->lane);
    bool deferred = move.sides[1].has_span &&
                    cw_resolved_kind(&move.sides[1]) == CW_SIDE_PAGEABLE &&
                    cw_model_is_unordered(&cw_process.model, *moment, CW_NO_LANE);
    cw_unlock();
    *span = move.sides[1].span;
    return deferred;
}

void cw_batch_after(struct cw_step *steps, size_t count)
{
    struct source source = {0};
    for (struct cw_step *step = steps;
         step < steps + count && step < steps + SOURCES_MAX && !steps->op.captured; step++) {
        struct cw_op *op = &step->op;
        struct cw_span span;
        struct cw_moment moment;
        if (!is_deferred(op, &span, &moment))
            continue;
        struct cw_context *context = source.mark ? NULL : cw_mailbox_open();
        if (context)
            source = (struct source){.context = context,
                                     .mark = cw_mailbox_mark(context, (CUstream)op->stream)};
        if (!source.mark)
            return;
        source = (struct source){span.first,  span.end,  op->stream, moment,   source.context,
                                 source.mark, op->stack, op->range,  op->item, op->call};
        cw_acquire(CW_LOCK_REGISTRATIONS);
        sources[source_count++ % SOURCES_MAX] = source;
        cw_release(CW_LOCK_REGISTRATIONS);
        cw_host_watch(span.first, span.end);
    }
}

/* If the stream has got past the copy, the program may have known so in a way that is not seen. */
void cw_batch_see_release(uint64_t first, uint64_t bytes, bool unmaps)
{
    struct source found = {0};
    bool pending = false;
    if (!source_count)
        return;
    cw_acquire(CW_LOCK_REGISTRATIONS);
    for (struct source *source = sources; source < sources + SOURCES_MAX; source++) {
        if (source->first >= first + bytes || first >= source->end)
            continue;
        if (source->context->alive && !pending) {
            found = *source;
            pending = !cw_mailbox_passed(source->context, source->mark);
        }
        source->end = 0;
    }
    cw_release(CW_LOCK_REGISTRATIONS);
    if (!found.end)
        return;
    cw_lock();
    bool unordered = !cw_process.model.lost_devices &&
                     cw_model_is_unordered(&cw_process.model, found.moment, CW_NO_LANE);
    bool unseen = cw_order_may_be_unseen(&cw_process.model.order, found.moment, CW_NO_LANE);
    cw_unlock();
    if (!unordered || (unseen && !pending))
        return;
    struct cw_finding finding = {.call = found.call, .stack = found.stack, .range = found.range};
    CW_FOUND(&finding, source_released, found.end - found.first, found.stream, cw_stack_capture(),
             unmaps, pending);
    finding.address = found.first;
    finding.item = found.item;
    if (unseen)
        cw_finding_doubt(&finding);
    if (!pending)
        finding.severity = CW_WARNING;
    cw_finding_report(&finding);
}
