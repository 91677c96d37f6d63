#include "process/pipeline.h"

#include <errno.h>
#include <string.h>

#include "annotations/ranges.h"
#include "annotations/retainers.h"
#include "annotations/scopes.h"
#include "checks/out_of_memory/out_of_memory.h"
#include "driver/queries.h"
#include "process/findings.h"
#include "process/host_memory.h"
#include "process/process.h"
#include "recording/device_times.h"
#include "recording/emit.h"
#include "recording/tracing.h"
#include "stacks/stacks.h"

static struct cw_model *const model = &cw_process.model;

struct cw_stream_key cw_stream_key(uint64_t stream)
{
    struct cw_stream_key key = {.handle = stream};
    if (stream <= CW_STREAM_PER_THREAD)
        key.context = cw_current_context();
    if (stream == CW_STREAM_PER_THREAD)
        key.thread = cw_thread_id();
    return key;
}

void cw_end_launch_run(void)
{
    atomic_store_explicit(&cw_process.launch_run.stream, 0, memory_order_relaxed);
    uint64_t launches = cw_process.launch_run.launches;
    if (launches <= cw_process.launch_run.counted)
        return;
    cw_model_count_kernels(model, launches - cw_process.launch_run.counted);
    cw_process.launch_run.counted = launches;
}

int cw_lock_lane(uint64_t stream)
{
    struct cw_stream_key key = stream ? cw_stream_key(stream) : (struct cw_stream_key){0};
    cw_lock();
    int lane = stream ? cw_order_find(&model->order, key) : CW_NO_LANE;
    if (lane != CW_NO_LANE || !stream)
        return lane;
    cw_unlock();
    struct cw_stream_facts facts = cw_describe_stream(stream);
    cw_lock();
    return cw_order_open(&model->order, key, facts);
}

static void answer(const struct cw_question *question)
{
    struct cw_side *side = question->side;
    if (side->whereabouts == CW_UNASKED)
        side->whereabouts = cw_locate(question->address, &side->device);
    if (side->whereabouts == CW_DISOWNED && question->thorough)
        side->whereabouts = cw_locate_on_host(question->address);
}

/* Called and left with the lock held, which it lets go of to put a question. */
static enum cw_verdict check(struct cw_op *op, struct cw_finding *finding)
{
    struct cw_question question;
    enum cw_verdict verdict;
    while ((verdict = cw_model_check(model, op, finding, &question)) == CW_ASK) {
        cw_unlock();
        answer(&question);
        cw_lock();
    }
    return verdict;
}

/* A suspicion is journalled in case the call crashes, but only once for each place. */
static bool is_first_suspicion(uint32_t stack)
{
    static atomic_bool suspected[CW_STACKS_MAX];
    return !atomic_exchange(&suspected[stack], true);
}

static void judge_before(struct cw_step *step)
{
    struct cw_finding finding;
    enum cw_verdict verdict = step->state.verdict = check(&step->op, &finding);
    if (verdict != CW_GUILTY && verdict != CW_SUSPECT)
        return;
    cw_unlock();
    if (verdict == CW_GUILTY)
        step->state.finding = cw_finding_tell(&finding);
    else if (is_first_suspicion(step->op.stack))
        step->state.held = cw_finding_hold(&finding);
    cw_lock();
}

/* Libraries try calls out, and deal with the refusals or pass them on themselves. */
static bool is_a_librarys_business(const struct cw_op *op, const struct cw_finding *finding)
{
    return finding->rule == CW_RULE_API_FAILURE && op->outcome != CW_CONTEXT_LOST &&
           cw_owner(op->stack);
}

static void judge_after(struct cw_step *step)
{
    bool doubt =
        step->checked_late || step->state.verdict == CW_SUSPECT || step->op.outcome != CW_ACCEPTED;
    if (cw_step_is_judged(step) || !doubt)
        return;
    struct cw_finding finding;
    step->state.verdict = check(&step->op, &finding);
    if (step->state.verdict != CW_GUILTY && !step->state.held)
        return;
    cw_unlock();
    cw_finding_withdraw(step->state.held);
    if (step->state.verdict == CW_GUILTY && !is_a_librarys_business(&step->op, &finding))
        step->state.finding = cw_finding_tell(&finding);
    cw_lock();
}

static CW_NO_FRAME void prepare(struct cw_step *steps, size_t count)
{
    const struct cw_op *call = &steps->op;
    bool needs_stack = call->kind != CW_OP_WAIT && call->kind != CW_OP_QUERY;
    uint32_t stack = needs_stack ? cw_stack_capture() : 0;
    for (struct cw_step *step = steps; step < steps + count; step++) {
        step->op.call = call->call;
        step->op.stream = call->stream;
        step->op.stack = stack;
        step->op.range = cw_current_range();
        step->op.lane = CW_NO_LANE;
    }
    steps->op.captured = steps->builds_node || (call->async && cw_is_capturing(call->stream));
    steps->state.watched = true;
}

CW_NO_FRAME void cw_call_begin(struct cw_step *steps, size_t count)
{
    int saved_errno = errno;
    cw_thread.inside = true;
    cw_thread.outer = steps;
    if (!cw_process.watching)
        return;
    prepare(steps, count);
    cw_lock();
    for (struct cw_step *step = steps; step < steps + count && !steps->op.captured; step++) {
        if (!step->checked_late)
            judge_before(step);
        if (step->op.kind == CW_OP_FREE && !step->op.in_graph)
            cw_model_mark_free(model, &step->op);
    }
    if (steps->op.captured && steps->op.wide_value)
        judge_before(steps);
    steps->state.began = model->order.now;
    model->order.event_waiters += steps->op.kind == CW_OP_WAIT && steps->op.address;
    cw_unlock();
    if (cw_process.strict)
        cw_process.strict->before(steps, count);
    if (cw_device_times_wanted())
        cw_device_times_before(steps, count);
    steps->state.start = cw_tracing_is_on() ? cw_now() : 0;
    errno = saved_errno;
}

/* The program's first call, inside which CUDA started. It is checked now. */
static void catch_up(struct cw_step *steps, size_t count)
{
    prepare(steps, count);
    for (struct cw_step *step = steps; step < steps + count; step++)
        step->checked_late = true;
}

static void take_results(struct cw_step *step, enum cw_outcome outcome, const char *status_name,
                         const char *hint)
{
    struct cw_op *op = &step->op;
    op->outcome = outcome;
    op->status_name = status_name;
    if (hint)
        op->hint = hint;
    if (outcome == CW_ACCEPTED && step->address_out)
        memcpy(&op->address, step->address_out, sizeof op->address);
    if (outcome == CW_ACCEPTED && step->in_context) {
        op->context = cw_current_context();
        op->device = cw_current_device();
    }
    if (step->complete)
        step->complete(step);
}

/* The parts come first: if one of them explains a refusal, the call as a whole needs no finding. */
static void judge_all_after(struct cw_step *steps, size_t count)
{
    bool explained = false;
    for (struct cw_step *step = steps + 1; step < steps + count; step++) {
        if (!step->op.in_graph || step->op.outcome != CW_ACCEPTED)
            judge_after(step);
        explained |= cw_step_is_judged(step);
    }
    if (!explained)
        judge_after(steps);
}

/* What is to be done once the lock is released. */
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
    if (cw_scopes_open && !leaked)
        cw_scopes_see_end(block->serial);
}

static void apply(struct cw_step *step, uint64_t began, struct aftermath *aftermath)
{
    struct cw_op *op = &step->op;
    struct cw_effect effect;
    bool runs = op->outcome == CW_ACCEPTED && op->lane != CW_NO_LANE;
    if (runs && op->in_graph)
        judge_after(step);
    if (runs && op->in_graph && op->kind == CW_OP_FREE)
        cw_model_mark_free(model, op);
    if (runs && step->await)
        cw_order_wait(&model->order, op->lane, step->await);
    if (runs && step->kernels)
        cw_model_kernels(model, op->lane, step->kernels);
    cw_model_apply(model, op, began, &(struct cw_observer){on_found, on_ended, aftermath}, &effect);
    if (runs && step->record)
        cw_order_record(&model->order, step->record, op->lane);
    cw_emit(&aftermath->emitter, op, &effect);
    if (cw_device_times_wanted() && aftermath->emitter.tracer)
        cw_device_times_note(op, &effect.move, aftermath->emitter.tracer->last_sequence());
    if (cw_scopes_open)
        cw_scopes_see(op, &effect);
    if (effect.site && effect.site->in_cache)
        cw_retainers_cache_grew(effect.site);
    if (effect.site && !effect.site->owner_known)
        aftermath->new_site = effect.site;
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

static void conclude(struct cw_step *steps, size_t count, int status, struct aftermath *aftermath)
{
    const struct cw_op *op = &steps->op;
    for (const struct cw_step *step = steps; step < steps + count; step++) {
        if (!step->state.finding)
            continue;
        enum cw_layer layer = cw_call_layer(op->call);
        const char *name = cw_status_name(status, layer != CW_LAYER_DRIVER);
        cw_finding_answered(step->state.finding, status,
                            layer == CW_LAYER_ANNOTATION ? NULL : name);
    }
    cw_report_deferred(aftermath->found);
    if (aftermath->new_site)
        learn_owner(aftermath->new_site, op);
    if (op->kind == CW_OP_ALLOC && op->outcome == CW_ACCEPTED)
        cw_allocation_succeeded(op);
    else if (op->kind == CW_OP_ALLOC && op->outcome == CW_OUT_OF_MEMORY &&
             !cw_step_is_judged(steps) &&
             (op->memory != CW_MEMORY_RESERVATION || !op->may_be_probe))
        cw_out_of_memory(op, status);
}

static void finish_call(struct cw_step *steps, size_t count, int status)
{
    uint64_t end = cw_tracing_is_on() ? cw_now() : 0;
    struct cw_op *call = &steps->op;
    bool first_call = !steps->state.watched;
    if (first_call)
        catch_up(steps, count);
    const char *hint = NULL;
    enum cw_outcome outcome = cw_classify(status, &hint);
    const char *name =
        status ? cw_status_name(status, cw_call_layer(call->call) != CW_LAYER_DRIVER) : NULL;
    for (struct cw_step *step = steps; step < steps + count; step++) {
        step->status = status;
        take_results(step, outcome, name, hint);
    }
    if (!call->stack && (outcome == CW_CONTEXT_LOST || call->defect || (status && call->needed)))
        call->stack = cw_stack_capture();
    if (outcome == CW_CONTEXT_LOST && cw_process.strict)
        cw_process.strict->context_lost(steps, count);
    /* What is captured happens at each launch of the graph, and not now. */
    bool happens = !steps->op.captured || status;
    int lane = cw_lock_lane(outcome == CW_ACCEPTED && happens ? call->stream : 0);
    model->order.event_waiters -= !first_call && call->kind == CW_OP_WAIT && call->address;
    model->totals.calls++;
    if (happens)
        judge_all_after(steps, count);
    struct aftermath aftermath = {.found = NULL};
    cw_emitter_begin(&aftermath.emitter, call, status, steps->state.start, end);
    if (!happens)
        cw_emit_captured(&aftermath.emitter, call);
    for (struct cw_step *step = steps; happens && step < steps + (status ? 1 : count); step++) {
        step->op.lane = lane;
        apply(step, steps->state.began, &aftermath);
    }
    bool gave_up = cw_emitter_end(&aftermath.emitter);
    cw_unlock();
    if (cw_device_times_wanted())
        cw_device_times_after(call);
    if (gave_up)
        cw_note(true, "the LTTng session kept the program waiting, so tracing was stopped");
    conclude(steps, count, status, &aftermath);
    if (cw_process.strict)
        cw_process.strict->after(steps, count);
}

void cw_call_end(struct cw_step *steps, size_t count, int status)
{
    int saved_errno = errno;
    if (cw_process.watching)
        finish_call(steps, count, status);
    cw_thread.outer = NULL;
    cw_thread.inside = false;
    errno = saved_errno;
}

void cw_apply_part(struct cw_op *op)
{
    struct aftermath aftermath = {.found = NULL};
    struct cw_effect effect;
    op->outcome = CW_ACCEPTED;
    op->lane = cw_lock_lane(0);
    cw_emitter_begin(&aftermath.emitter, op, 0, 0, 0);
    aftermath.emitter.call_written = true;
    if (op->kind == CW_OP_FREE)
        cw_model_mark_free(model, op);
    cw_model_apply(model, op, 0, &(struct cw_observer){on_found, on_ended, &aftermath}, &effect);
    if (effect.block)
        cw_emit(&aftermath.emitter, op, &effect);
    if (cw_scopes_open)
        cw_scopes_see(op, &effect);
    cw_unlock();
    cw_report_deferred(aftermath.found);
}
