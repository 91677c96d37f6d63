#include "process/pipeline.h"

#include <errno.h>
#include <string.h>

#include "annotations/ranges.h"
#include "device/contexts.h"
#include "device/kernels.h"
#include "driver/queries.h"
#include "process/checker.h"
#include "process/exit.h"
#include "process/findings.h"
#include "process/launch_count.h"
#include "process/process.h"
#include "process/verdicts.h"
#include "recording/emit.h"
#include "recording/tracing.h"
#include "stacks/stacks.h"

static struct cw_model *const model = &cw_process.model;

int cw_lane_of(struct cw_stream_key stream)
{
    int lane = stream.handle ? cw_order_find(&model->order, stream) : CW_NO_LANE;
    if (lane != CW_NO_LANE || !stream.handle)
        return lane;
    cw_unlock();
    struct cw_stream_facts facts = cw_describe_stream(stream.handle);
    cw_lock();
    return cw_order_open(&model->order, stream, facts);
}

/* What applying a call leaves to be done once the lock is released. */
struct aftermath {
    struct cw_emitter emitter;
    struct cw_deferred *found;
    struct cw_site *new_site;
};

static void on_found(void *data, const struct cw_finding *finding)
{
    cw_defer(&((struct aftermath *)data)->found, finding);
}

static void on_ended(void *data, const struct cw_block *block, bool leaked)
{
    cw_emit_ended(&((struct aftermath *)data)->emitter, block, leaked);
    CW_TELL_CHECKERS(ended, block, leaked);
}

static void apply(struct cw_step *step, struct cw_stream_key stream, uint64_t began,
                  struct aftermath *aftermath)
{
    struct cw_op *op = &step->op;
    struct cw_effect effect;
    bool node_runs = op->in_graph && op->outcome == CW_ACCEPTED && stream.handle;
    if (node_runs)
        cw_judge_after(step);
    op->lane = cw_lane_of(stream);
    if (node_runs && op->kind == CW_OP_FREE)
        cw_model_mark_free(model, op);
    cw_model_apply(model, op, began, &(struct cw_observer){on_found, on_ended, aftermath}, &effect);
    cw_emit(&aftermath->emitter, op, &effect);
    cw_checkers_applied(step, &effect);
    if (effect.site && !effect.site->owner_known)
        aftermath->new_site = effect.site;
}

static bool needs_stack(const struct cw_op *op)
{
    if (op->kind == CW_OP_LAUNCH)
        return op->launch.calls || cw_op_is_traced(op);
    return cw_op_is_traced(op) && op->kind != CW_OP_WAIT && op->kind != CW_OP_QUERY;
}

static CW_NO_FRAME void prepare(struct cw_step *steps, size_t count)
{
    const struct cw_op *call = &steps->op;
    bool captured = steps->builds_node || (call->async && cw_is_capturing(call->stream));
    uint32_t stack = needs_stack(call) ? cw_stack_capture() : 0;
    bool excused = model->lost_devices && cw_model_is_lost(model, cw_context_device(0));
    for (struct cw_step *step = steps; step < steps + count; step++) {
        step->op.call = call->call;
        step->op.stream = call->stream;
        step->op.stack = stack;
        step->op.range = cw_current_range();
        step->op.lane = CW_NO_LANE;
        step->op.excused = excused;
    }
    steps->op.captured = captured;
    steps->state.prepared = true;
}

static void check_before(struct cw_step *steps, size_t count)
{
    cw_lock();
    for (struct cw_step *step = steps; step < steps + count && !steps->op.captured; step++) {
        if (!step->checked_late)
            cw_judge_before(step);
        if (step->op.kind == CW_OP_FREE && !step->op.in_graph)
            cw_model_mark_free(model, &step->op);
    }
    if (steps->op.captured && steps->op.kind == CW_OP_FILL && steps->op.move.wide_value)
        cw_judge_before(steps);
    steps->state.began = model->order.now;
    model->order.event_waiters += steps->op.kind == CW_OP_WAIT && steps->op.address;
    cw_unlock();
}

static void apply_first(struct cw_step *step)
{
    struct aftermath aftermath = {.found = NULL};
    struct cw_stream_key stream = cw_stream_key(step->op.stream);
    step->op.outcome = CW_ACCEPTED;
    cw_lock();
    apply(step, stream, 0, &aftermath);
    cw_unlock();
}

static bool can_be_in_series(const struct cw_step *steps, size_t count)
{
    return steps->op.kind == CW_OP_LAUNCH && count == 1 && !cw_op_is_traced(&steps->op) &&
           !steps->op.joins_all && !steps->needs_follow_up;
}

CW_NO_FRAME void cw_call_begin(struct cw_step *steps, size_t count)
{
    steps->state.was_inside = cw_thread.inside;
    cw_thread.outer = steps;
    cw_thread.inside = true;
    if (!cw_process.watching)
        return;
    int saved_errno = errno;
    prepare(steps, count);
    bool traced = cw_op_is_traced(&steps->op);
    if (traced)
        check_before(steps, count);
    cw_checkers_before(steps, count);
    if (cw_op_applies_first(&steps->op) && !steps->op.captured)
        apply_first(steps);
    steps->state.start = traced && cw_tracing_is_on() ? cw_now() : 0;
    errno = saved_errno;
}

/* For the call inside which CUDA started. */
static void catch_up(struct cw_step *steps, size_t count)
{
    prepare(steps, count);
    steps->state.announced = steps->op.kind;
    for (struct cw_step *step = steps; step < steps + count; step++)
        step->checked_late = true;
}

/* Fills, and copies within the device, return before they are done unless SYNC_MEMOPS is set. */
static bool may_return_early(const struct cw_op *op)
{
    return (op->kind == CW_OP_COPY || op->kind == CW_OP_FILL) && !op->async &&
           op->move.to.region.place != CW_ON_HOST && op->move.from.region.place != CW_ON_HOST;
}

static void take_results(struct cw_step *steps, size_t count, int status)
{
    const char *hint = NULL;
    enum cw_outcome outcome = cw_classify(status, &hint);
    const char *name =
        status ? cw_status_name(status, cw_call_layer(steps->op.call) != CW_LAYER_DRIVER) : NULL;
    for (struct cw_step *step = steps; step < steps + count; step++) {
        struct cw_op *op = &step->op;
        step->status = status;
        op->outcome = outcome;
        op->refusal.status_name = name;
        if (hint)
            op->refusal.hint = hint;
        if (!status && step->address_out)
            memcpy(&op->address, step->address_out, sizeof op->address);
        if (!status && step->in_context) {
            op->context = cw_current_context();
            op->device = cw_current_device();
        }
        if (!status && may_return_early(op))
            op->move.always_waits = cw_has_sync_memops(&op->move);
        if (step->complete)
            step->complete(step);
    }
}

static void tell_of_failure(struct cw_step *steps, size_t count)
{
    struct cw_op *call = &steps->op;
    bool lost = call->outcome == CW_CONTEXT_LOST;
    if (!call->stack &&
        (lost || call->refusal.defect || call->needed.handle || call->kind == CW_OP_LAUNCH))
        call->stack = cw_stack_capture();
    if (lost)
        CW_TELL_CHECKERS(context_lost, steps, count);
    else if (!call->excused)
        CW_TELL_CHECKERS(refused, steps, count);
}

static void learn_owner(struct cw_site *site, const struct cw_op *op)
{
    bool owned = cw_owner(op->stack) != NULL;
    cw_lock();
    site->owner_known = true;
    site->in_cache = owned;
    struct cw_block *block =
        cw_registry_at(&model->registry, cw_memory_space(op->memory), op->address);
    if (owned && block && block->stack == op->stack)
        block->flags |= CW_BLOCK_IN_CACHE;
    cw_unlock();
}

static void add_answers(const struct cw_step *steps, size_t count, int status)
{
    for (const struct cw_step *step = steps; step < steps + count; step++) {
        if (!step->state.finding)
            continue;
        enum cw_layer layer = cw_call_layer(steps->op.call);
        const char *name = cw_status_name(status, layer != CW_LAYER_DRIVER);
        cw_finding_answered(step->state.finding, status,
                            layer == CW_LAYER_ANNOTATION ? NULL : name);
    }
}

static void end_applying(struct aftermath *aftermath)
{
    bool gave_up = cw_emitter_end(&aftermath->emitter);
    cw_unlock();
    if (gave_up)
        cw_note(true, "the LTTng session kept the program waiting, so tracing was stopped");
}

static bool is_wait_node(const struct cw_step *step)
{
    return step->op.item && step->op.kind == CW_OP_ORDER && step->op.order.what == CW_AWAIT;
}

/* A graph's waits are listed right behind its launch, and its kernels come after them. */
static void apply_steps(struct cw_step *steps, size_t count, struct cw_stream_key stream,
                        struct aftermath *aftermath)
{
    size_t next = 1;
    for (; next < count && is_wait_node(&steps[next]); next++)
        apply(&steps[next], stream, steps->state.began, aftermath);
    apply(steps, stream, steps->state.began, aftermath);
    for (; next < count; next++)
        apply(&steps[next], stream, steps->state.began, aftermath);
}

static void apply_call(struct cw_step *steps, size_t count, int status, uint64_t end,
                       bool began_checked)
{
    struct cw_op *call = &steps->op;
    /* What is captured happens at each launch of the graph, and not now. */
    bool happens = !call->captured || status;
    bool traced = cw_op_is_traced(call) || call->outcome == CW_CONTEXT_LOST;
    struct cw_stream_key stream = cw_stream_key(happens && !status ? call->stream : 0);
    struct aftermath aftermath = {.found = NULL};

    cw_lock();
    model->order.event_waiters -= began_checked && call->kind == CW_OP_WAIT && call->address;
    model->totals.calls += traced;
    if (traced && happens)
        cw_judge_all_after(steps, count);
    if (traced)
        cw_emitter_begin(&aftermath.emitter, call, status, steps->state.start, end);
    if (happens)
        apply_steps(steps, status ? 1 : count, stream, &aftermath);
    else
        cw_emit_captured(&aftermath.emitter, call);
    struct cw_moment moment = {0};
    if (stream.handle && call->kind == CW_OP_LAUNCH)
        moment = cw_order_latest(&model->order, call->lane);
    if (stream.handle && can_be_in_series(steps, count))
        cw_launch_series_begin(stream, moment);
    end_applying(&aftermath);

    if (moment.tick && !cw_is_subscribed(CW_OP_LAUNCH))
        cw_kernel_launched((CUfunction)call->launch.function, moment);
    add_answers(steps, count, status);
    cw_report_deferred(aftermath.found);
    if (aftermath.new_site)
        learn_owner(aftermath.new_site, call);
}

static void note_work(const struct cw_op *op)
{
    static atomic_bool seen;
    const uint32_t work = CW_OP_BIT(ALLOC) | CW_OP_BIT(COPY) | CW_OP_BIT(FILL) | CW_OP_BIT(LAUNCH);
    if (!seen && work >> op->kind & 1 && !atomic_exchange(&seen, true))
        cw_exit_register();
    /* A context that has faulted may not say which device it is on. */
    if (op->kind == CW_OP_LAUNCH
            ? !op->captured
            : op->context && !cw_context_of(op->context) && op->kind == CW_OP_ALLOC)
        cw_context_current();
}

static __attribute__((noinline)) void finish_call(struct cw_step *steps, size_t count, int status)
{
    int saved_errno = errno;
    struct cw_op *call = &steps->op;
    uint64_t end = cw_op_is_traced(call) && cw_tracing_is_on() ? cw_now() : 0;
    bool prepared = steps->state.prepared;
    if (!prepared)
        catch_up(steps, count);
    take_results(steps, count, status);
    /* A wait for a captured event draws its stream into the capture, which any question about that
     * stream could then ruin. */
    if (call->kind == CW_OP_ORDER && call->order.what == CW_AWAIT && !call->captured)
        call->captured = cw_is_capturing(call->stream);
    if (status)
        tell_of_failure(steps, count);
    else
        note_work(call);
    /* An ordering that did not happen, such as a poll that found work to do, changes nothing. */
    bool changes_nothing = call->kind == CW_OP_ORDER && (status || cw_op_applies_first(call));
    if (!changes_nothing || call->outcome == CW_CONTEXT_LOST)
        apply_call(steps, count, status, end, prepared);
    cw_checkers_after(steps, count);
    if (call->kind == CW_OP_RESET && !status)
        cw_context_ended(call->context);
    errno = saved_errno;
}

CW_NO_FRAME void cw_call_end(struct cw_step *steps, size_t count, int status)
{
    bool counted = !status && can_be_in_series(steps, count) && steps->op.launch.first_number &&
                   cw_count_listed_launch(&steps->op);
    if (cw_process.watching && !counted)
        finish_call(steps, count, status);
    cw_thread.inside = steps->state.was_inside;
    cw_thread.outer = NULL;
}

/* Called with the lock held, which it releases. */
static void apply_part(struct cw_step *step)
{
    struct aftermath aftermath = {.found = NULL};
    struct cw_op *op = &step->op;
    struct cw_effect effect;
    op->outcome = CW_ACCEPTED;
    if (cw_op_is_traced(op))
        cw_emitter_begin(&aftermath.emitter, op, 0, 0, 0);
    aftermath.emitter.call_written = true;
    if (op->kind == CW_OP_FREE)
        cw_model_mark_free(model, op);
    cw_model_apply(model, op, 0, &(struct cw_observer){on_found, on_ended, &aftermath}, &effect);
    if (effect.block)
        cw_emit(&aftermath.emitter, op, &effect);
    cw_checkers_applied(step, &effect);
    end_applying(&aftermath);
    cw_report_deferred(aftermath.found);
}

void cw_apply_part(const struct cw_op *part)
{
    struct cw_step step = {.op = *part};
    step.op.lane = CW_NO_LANE;
    cw_lock();
    apply_part(&step);
}

/* A tensor gets a moment in its stream only if launches are listed. The next launch then needs a
 * later one. */
void cw_apply_tensor(struct cw_step *step)
{
    struct cw_op *op = &step->op;
    bool captured =
        op->kind == CW_OP_ALLOC && cw_any_capture() && (!op->stream || cw_is_capturing(op->stream));
    if (captured)
        op->alloc.block_flags |= CW_BLOCK_GRAPH_POOL;
    bool ordered = !captured && cw_is_subscribed(CW_OP_LAUNCH);
    struct cw_stream_key stream = cw_stream_key(ordered ? op->stream : 0);
    op->range = cw_current_range();
    (ordered ? cw_lock : cw_lock_within_series)();
    op->lane = cw_lane_of(stream);
    apply_part(step);
    cw_checkers_tensor(op);
}
