/* Where strict mode meets the hooks and the pipeline. */
#include "checks/zones/strict.h"

#include <string.h>
#include <unistd.h>

#include "checks/host/host.h"
#include "checks/host/moves.h"
#include "checks/host/sources.h"
#include "checks/host/unwritten.h"
#include "checks/zones/exports.h"
#include "checks/zones/guard.h"
#include "checks/zones/pools.h"
#include "checks/zones/quarantine.h"
#include "checks/zones/replacements.h"
#include "checks/zones/zones.h"
#include "device/launches.h"
#include "process/findings.h"

cw_function *cw_beneath[CW_CALL_COUNT];
_Thread_local const struct cw_binding *cw_above;

/* The call in progress reaches into a red zone or the quarantine. */
static _Thread_local bool refusing;

/* Marks the calls that go to the driver as they are, unless they are refused. */
static void unchanged(void)
{
}

static bool is_allocating(void)
{
    return cw_thread.outer && cw_thread.outer->op.kind == CW_OP_ALLOC;
}

int cw_strict_forward(const struct cw_binding *binding,
                      int (*forward)(cw_function *real, const void *arguments),
                      const void *arguments)
{
    if (cw_thread.inside && refusing)
        return CUDA_ERROR_INVALID_VALUE;
    /* A forked child may have got the lock in any state, and CUDA refuses everything there. */
    if (!cw_process.watching && cw_process.pid != getpid())
        return forward(binding->real, arguments);
    cw_function *function = cw_beneath[binding->call];
    if (function == unchanged)
        function = binding->real;
    const struct cw_binding *outer = cw_above;
    cw_above = binding;
    int status = forward(function, arguments);
    if (status == CUDA_ERROR_OUT_OF_MEMORY && is_allocating() && cw_quarantine_empty(CW_ALL_HELD))
        status = forward(function, arguments);
    cw_above = outer;
    return status;
}

void cw_convict(struct cw_step *step, struct cw_finding *finding)
{
    finding->range = step->op.range;
    cw_finding_withdraw(step->state.held);
    step->state.held = 0;
    step->state.verdict = CW_GUILTY;
    step->state.finding = cw_finding_tell(finding);
}

static bool makes_host_wait(const struct cw_op *op)
{
    return op->kind == CW_OP_WAIT || (op->kind == CW_OP_COPY && !op->async);
}

static void before(struct cw_step *steps, size_t count)
{
    refusing = false;
    if (makes_host_wait(&steps->op) || steps->op.kind == CW_OP_FREE)
        cw_sources_compare(0, UINT64_MAX);
    for (struct cw_step *step = steps; step < steps + count; step++) {
        if (step->op.kind >= CW_OP_COPY && step->op.kind <= CW_OP_USE)
            refusing |= cw_move_before(step, steps->op.captured);
        else if (step->op.kind == CW_OP_ALLOC && step->op.memory == CW_MEMORY_REGISTERED)
            cw_host_before_registering(step);
    }
}

static void after(struct cw_step *steps, size_t count)
{
    const struct cw_op *call = &steps->op;
    refusing = false;
    cw_host_after(call);
    if (call->outcome != CW_ACCEPTED && (call->kind == CW_OP_COPY || call->kind == CW_OP_FILL)) {
        /* What it failed to write is part of that mistake. */
        cw_lock();
        cw_unwritten_forgive_all();
        cw_unlock();
    }
    if (call->outcome != CW_ACCEPTED || steps->op.captured)
        return;
    if (call->kind == CW_OP_ALLOC)
        cw_chunk_adopt(call->address);
    for (struct cw_step *step = steps; step < steps + count; step++) {
        if (step->op.kind == CW_OP_COPY || step->op.kind == CW_OP_FILL)
            cw_sources_after_move(&step->op, count == 1);
    }
    /* The copies that fetch red zones would show up in the program's own profile. */
    if (makes_host_wait(call) && !cw_process.profiled)
        cw_zones_check_some();
}

static void finish(void)
{
    cw_exports_end();
    cw_zones_finish();
    cw_pools_finish();
    cw_guard_finish();
}

void cw_strict_unseen_work(int lane)
{
    cw_sources_look_away(lane);
    cw_unwritten_forgive_all();
}

static bool touches_or_takes_memory(const char *name)
{
    static const char *const starts[] = {
        "cuMemcpy",         "cuMemset",        "cuMemAdvise",
        "cuMemPrefetch",    "cuMemDiscard",    "cuMemCreate",
        "cuArrayCreate",    "cuArray3DCreate", "cuMipmappedArrayCreate",
        "cuGraphAddMemcpy", "cuGraphAddNode",  "cuGraphMemcpy",
        "cuGraphExecMemcpy"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        if (!strncmp(name, starts[i], strlen(starts[i])))
            return true;
    }
    return false;
}

void cw_strict_attach(void)
{
    static const struct cw_extension extension = {before, cw_explain_fault, after, finish};
    /* The exporter may be strict, whatever this process is. */
    cw_stand_beneath_imports();
    if (!cw_process.options.strict)
        return;
    for (enum cw_call call = 1; call < CW_CALL_COUNT; call++) {
        if (touches_or_takes_memory(cw_call_name(call)))
            cw_beneath[call] = unchanged;
    }
    cw_stand_beneath_allocations();
    cw_stand_beneath_frees();
    cw_stand_beneath_pools();
    cw_stand_beneath_queries();
    cw_stand_beneath_exports();
    cw_stand_beneath_launches();
    cw_stand_beneath_graphs();
    cw_stand_beneath_contexts();
    cw_process.strict = &extension;
}
