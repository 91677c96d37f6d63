/* Where red zones, guard pages and the quarantine subscribe to the program's calls. */
#include "checks/zones/checks.h"
#include "checks/zones/exports.h"
#include "checks/zones/guard.h"
#include "checks/zones/pools.h"
#include "checks/zones/quarantine.h"
#include "checks/zones/replacements.h"
#include "checks/zones/zones.h"

/* Chunks are kept at every level, since a process that exports a block to this one may pad it. */
static uint32_t start_chunks(void)
{
    cw_replace_imports();
    return CW_OP_BIT(ALLOC) | CW_OP_BIT(RESET);
}

static void attach_chunk(struct cw_step *step, const struct cw_effect *effect)
{
    if (effect->begun && step->op.alloc.chunk)
        cw_chunk_attach(step->op.alloc.chunk, effect->begun);
}

/* A pool's blocks outlive the context, without their zones. */
static struct cw_chunk *take_chunks_of(const struct cw_context *context, uint64_t handle)
{
    struct cw_chunk *ended = NULL, *next;
    cw_lock();
    for (struct cw_chunk *chunk = cw_chunks; chunk; chunk = next) {
        next = chunk->next;
        if ((!context || chunk->context != context) && chunk->block->context != handle)
            continue;
        chunk->event = NULL;
        chunk->context = NULL;
        cw_chunk_excuse(chunk);
        if (chunk->state == CW_CHUNK_FREEING || (cw_chunk_is_pooled(chunk) && !chunk->queue))
            continue;
        cw_quarantine_forget(chunk);
        cw_chunk_remove(chunk);
        chunk->next_held = ended;
        ended = chunk;
    }
    cw_unlock();
    return ended;
}

static void end_chunks(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    if (op->kind != CW_OP_RESET || op->outcome != CW_ACCEPTED || !op->context)
        return;
    struct cw_context *context = cw_mailbox_of(op->context);
    if (context)
        cw_checks_abandon(context);
    for (struct cw_chunk *chunk = take_chunks_of(context, op->context), *next; chunk;
         chunk = next) {
        next = chunk->next_held;
        if (chunk->guarded)
            cw_guard_release(chunk);
        cw_chunk_end(chunk);
    }
}

const struct cw_checker cw_chunks_checker = {
    .start = start_chunks, .applied = attach_chunk, .after = end_chunks};

static uint32_t start(void)
{
    if (!cw_process.options.strict)
        return 0;
    cw_replace_allocations();
    cw_replace_frees();
    cw_replace_pools();
    cw_replace_queries();
    cw_replace_exports();
    if (cw_process.options.guard_pages)
        cw_replace_peer_access();
    return CW_OP_BIT(LAUNCH) | CW_OP_BIT(COPY) | CW_OP_BIT(WAIT) | CW_OP_BIT(RESET);
}

static void before(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    struct cw_context *ending = op->kind == CW_OP_RESET ? cw_mailbox_of(op->context) : NULL;
    steps->needs_follow_up |= cw_process.options.check_each_launch;
    if (op->kind == CW_OP_LAUNCH && !op->captured)
        cw_zones_await_paint();
    if (ending) {
        cw_zones_check_all(ending);
        /* Pool blocks that are held back would outlive the context. */
        cw_quarantine_empty(CW_HELD_IN_POOLS);
    }
}

/* A graph's kernels are checked together, so none of them can be named as the only one. */
static void check_launch(const struct cw_op *op)
{
    const struct cw_launch_op *launch = &op->launch;
    for (const struct cw_kernel_call *call = launch->calls;
         call < launch->calls + launch->call_count; call++) {
        struct cw_launch_ref ref = {call->kernel, launch->function ? launch->first_number : 0,
                                    op->stack, op->call};
        for (unsigned i = 0; call->kernel && i < call->pointer_count; i++)
            cw_zones_check_launch(call->pointers[i].address, &ref, (CUstream)op->stream);
    }
}

static void after(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    if (op->outcome != CW_ACCEPTED || op->captured)
        return;
    if (op->kind == CW_OP_LAUNCH && op->launch.calls && cw_process.options.check_each_launch)
        check_launch(op);
    if (op->kind == CW_OP_WAIT)
        cw_pools_note_wait();
    /* The copies that fetch red zones would show up in the program's own profile. */
    if (cw_op_waits(op) && !cw_process.profiled)
        cw_zones_check_some();
}

static bool release_memory(void)
{
    return cw_quarantine_empty(CW_ALL_HELD);
}

static void exiting(void)
{
    for (struct cw_context *context = cw_contexts; context; context = context->next) {
        if (context->mailbox_state == CW_MAILBOX_OPEN)
            cw_zones_check_all(context);
    }
}

static void finish(const struct cw_exit *exit)
{
    (void)exit;
    cw_exports_end();
    cw_zones_finish();
    cw_guard_finish();
}

const struct cw_checker cw_zones_checker = {.start = start,
                                            .before = before,
                                            .after = after,
                                            .release_memory = release_memory,
                                            .exiting = exiting,
                                            .finish = finish};
