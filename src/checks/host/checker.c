/* Where the checks of the host's side of copies, and of bytes that nothing wrote, subscribe. */
#include "checks/host/batches.h"
#include "checks/host/downloads.h"
#include "checks/host/host.h"
#include "checks/host/moves.h"
#include "checks/host/sources.h"
#include "checks/host/unwritten.h"
#include "device/graphs.h"

static uint32_t start(void)
{
    return cw_process.options.strict ? CW_EVERY_OP : 0;
}

/* Work whose writes cannot be followed. A graph's host nodes and conditional ones may do anything.
 */
static bool is_opaque(const struct cw_op *op)
{
    if (op->kind == CW_OP_LAUNCH)
        return op->launch.count && (!op->launch.function || !op->launch.calls);
    return op->kind == CW_OP_ORDER && op->order.work != CW_PLAIN_WORK;
}

static bool may_write_host(const struct cw_op *op)
{
    return is_opaque(op) || (op->kind == CW_OP_LAUNCH && op->launch.reaches_host);
}

static void before(struct cw_step *steps, size_t count)
{
    const struct cw_op *call = &steps->op;
    steps->needs_follow_up |= may_write_host(call);
    cw_downloads_before(call);
    if (cw_op_waits(call) || call->kind == CW_OP_FREE)
        cw_sources_compare(0, UINT64_MAX);
    else if (call->kind == CW_OP_RESET)
        cw_sources_forget(0, UINT64_MAX);
    else if (may_write_host(call) && !call->captured)
        cw_sources_expect_write();
    for (struct cw_step *step = steps; step < steps + count; step++) {
        if (cw_op_is_move(&step->op))
            steps->must_fail |= cw_move_before(step, call->captured);
        else if (step->op.kind == CW_OP_ALLOC && step->op.memory == CW_MEMORY_REGISTERED)
            cw_host_before_registering(step);
    }
}

static bool waits_for_other_process(const struct cw_op *op)
{
    const struct cw_order *order = &cw_process.model.order;
    return op->kind == CW_OP_ORDER && op->order.what == CW_AWAIT &&
           order->lanes[op->lane].opaque == order->now;
}

static bool may_hold_its_stream(const struct cw_op *op)
{
    const struct cw_graph *graph = op->kind == CW_OP_LAUNCH ? op->launch.graph : NULL;
    if (graph) /* by a node that is no kernel */
        return graph->kernels != graph->call_count;
    return op->kind == CW_OP_ORDER && op->order.work == CW_OPAQUE_WORK;
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    (void)effect;
    struct cw_op *op = &step->op;
    bool writes = op->kind == CW_OP_COPY || op->kind == CW_OP_FILL;
    cw_downloads_see(op);
    /* What it failed to write is part of that mistake. */
    if (writes && op->outcome != CW_ACCEPTED)
        cw_unwritten_forgive_all();
    if (op->outcome != CW_ACCEPTED || op->lane == CW_NO_LANE)
        return;
    bool waits_outside = waits_for_other_process(op), opaque = is_opaque(op) || waits_outside;
    if (opaque)
        cw_unwritten_forgive_all();
    if (opaque || may_write_host(op))
        cw_sources_see_opaque(op->lane, waits_outside || may_hold_its_stream(op));
    else if (writes)
        cw_sources_see_move(op);
}

static void after(struct cw_step *steps, size_t count)
{
    cw_sources_end_call();
    cw_downloads_after(&steps->op);
    if (steps->op.kind == CW_OP_USE)
        cw_batch_after(steps, count);
    cw_host_after(&steps->op);
}

static void finish(const struct cw_exit *exit)
{
    (void)exit;
    cw_downloads_report();
}

const struct cw_checker cw_host_checker = {
    .start = start, .before = before, .applied = applied, .after = after, .finish = finish};
