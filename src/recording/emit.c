#include "recording/emit.h"

#include <time.h>

#include "process/process.h"
#include "recording/tracing.h"

void cw_emitter_begin(struct cw_emitter *emitter, const struct cw_op *op, int status,
                      uint64_t start, uint64_t end)
{
    emitter->tracer = cw_tracer();
    if (!emitter->tracer)
        return;
    emitter->end = end ? end : cw_now();
    emitter->call_written = false;
    emitter->call = (struct cw_event_call){.call = op->call,
                                           .status = (uint32_t)status,
                                           .thread = cw_thread_id(),
                                           .stack = op->stack,
                                           .range = op->range,
                                           .start = start ? start : emitter->end,
                                           .stream = op->stream};
    cw_trace_stack(op->stack);
    if (op->range)
        cw_trace_range(op->range);
}

static const struct cw_event_call *as(struct cw_emitter *emitter, enum cw_role role)
{
    struct cw_event_call *call = &emitter->call;
    call->role = role;
    call->kernels = (uint32_t)cw_process.model.totals.kernels;
    call->duration = role == CW_ROLE_CALL ? emitter->end - call->start : 0;
    emitter->call_written |= role == CW_ROLE_CALL;
    return call;
}

static struct cw_event_alloc alloc_event(const struct cw_op *op, const struct cw_effect *effect)
{
    return (struct cw_event_alloc){.block = effect->block,
                                   .address = op->address,
                                   .bytes = op->bytes,
                                   .kind = op->memory,
                                   .device = op->device,
                                   .flags = op->alloc.flags,
                                   .shaped = op->alloc.shaped,
                                   .extent = op->alloc.extent,
                                   .pitch = op->alloc.pitch};
}

void cw_emit(struct cw_emitter *emitter, const struct cw_op *op, const struct cw_effect *effect)
{
    const struct cw_tracer *tracer = emitter->tracer;
    /* Any call that is told of a lost context is traced, as a query if it has no event of its own.
     */
    if (!tracer || (!cw_op_is_traced(op) && op->outcome != CW_CONTEXT_LOST))
        return;
    enum cw_role later_role = op->in_graph ? CW_ROLE_NODE : CW_ROLE_PART;
    const struct cw_event_call *call =
        as(emitter, emitter->call_written ? later_role : CW_ROLE_CALL);
    struct cw_event_other other = {op->address, op->bytes};
    struct cw_event_alloc alloc;
    switch (op->kind) {
    case CW_OP_ALLOC:
        alloc = alloc_event(op, effect);
        tracer->alloc(call, &alloc);
        break;
    case CW_OP_FREE:
        tracer->free(call, &(struct cw_event_free){effect->block, op->address, false,
                                                   cw_memory_is_tensor(op->memory)});
        break;
    case CW_OP_COPY:
        tracer->copy(call, &effect->move);
        break;
    case CW_OP_FILL:
        tracer->fill(call, &effect->move);
        break;
    case CW_OP_USE:
        if (!op->address)
            other = (struct cw_event_other){op->move.to.region.address, effect->move.bytes};
        tracer->use(call, &other);
        break;
    case CW_OP_RESET:
        tracer->reset(call, &other);
        break;
    case CW_OP_WAIT:
        tracer->wait(call, &other);
        break;
    default:
        (cw_op_is_traced(op) && op->kind == CW_OP_LAUNCH ? tracer->use : tracer->query)(call,
                                                                                        &other);
    }
}

void cw_emit_captured(struct cw_emitter *emitter, const struct cw_op *op)
{
    uint64_t address = cw_op_subject(op);
    if (emitter->tracer)
        emitter->tracer->use(as(emitter, CW_ROLE_CALL), &(struct cw_event_other){address, 0});
}

void cw_emit_ended(struct cw_emitter *emitter, const struct cw_block *block, bool leaked)
{
    if (emitter->tracer)
        emitter->tracer->free(
            as(emitter, CW_ROLE_PART),
            &(struct cw_event_free){block->serial, block->address, leaked, false});
}

bool cw_emitter_end(struct cw_emitter *emitter)
{
    if (!emitter->tracer)
        return false;
    struct timespec coarse;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
    uint64_t now = (uint64_t)coarse.tv_sec * 1000000000 + (uint64_t)coarse.tv_nsec;
    return cw_tracing_took(now > emitter->end ? now - emitter->end : 0);
}
