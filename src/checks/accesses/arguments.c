/* Lists each launch with the blocks that its arguments point into, and reports those that are
 * freed.
 */

#include <string.h>

#include "checks/zones/chunks.h"
#include "device/marks.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/host_memory.h"

static struct cw_registry *const registry = &cw_process.model.registry;

/* An argument that points into a block which the program has freed. */
struct stale {
    struct cw_block_facts block;
    struct cw_pointer pointer;
    bool certain; /* or else its address may have a new owner that was not seen */
};

static void note_stale(struct cw_launch *launch, const struct cw_pointer *pointer,
                       const struct cw_block *block, bool certain, struct stale *stale)
{
    if (pointer->in_struct)
        launch->stale = pointer->address;
    if (pointer->in_struct || stale->pointer.address)
        return;
    *stale = (struct stale){cw_facts_of(block), *pointer, certain};
}

/* Returns false if the launch has it already. */
static bool note_given(struct cw_launch *launch, uint64_t address)
{
    for (unsigned i = 0; i < launch->given_count && i < CW_GIVEN_KEPT; i++) {
        if (launch->given[i] == address)
            return false;
    }
    if (launch->given_count++ < CW_GIVEN_KEPT)
        launch->given[launch->given_count - 1] = address;
    return true;
}

/* A pointer to the end of one block is also the start of the next; and the base of a reservation
 * serves for whatever is mapped in it. */
static bool may_mean_another(const struct cw_block *block, enum cw_space space, uint64_t address)
{
    const struct cw_block *before =
        address == block->address ? cw_registry_holding(registry, space, address - 1) : NULL;
    if (before && before->life != CW_FREED)
        return true;
    const struct cw_block *reservation =
        space == CW_SPACE_ADDRESS ? cw_registry_holding(registry, CW_SPACE_RESERVATION, address)
                                  : NULL;
    if (!reservation || reservation->life == CW_FREED)
        return false;
    for (uint64_t at = reservation->address, end = cw_block_end(reservation);
         (block = cw_registry_first_in(registry, CW_SPACE_ADDRESS, at, end));
         at = cw_block_end(block)) {
        if (block->life != CW_FREED)
            return true;
    }
    return false;
}

static void follow_into_piece(struct cw_launch *launch, const struct cw_pointer *pointer,
                              struct stale *stale)
{
    const struct cw_block *piece = cw_registry_piece(
        registry, cw_registry_holding(registry, CW_SPACE_ADDRESS, pointer->address),
        pointer->address);
    if (piece && piece->life == CW_FREED &&
        !may_mean_another(piece, CW_SPACE_PIECE, pointer->address))
        note_stale(launch, pointer, piece, true, stale);
}

static bool follow_unpadded(struct cw_launch *launch, const struct cw_pointer *pointer,
                            const struct cw_block *block, struct stale *stale)
{
    if (!block)
        return false;
    if (block->life != CW_FREED) {
        note_given(launch, block->address);
        return cw_host_can_reach(block);
    }
    if (block->kind != CW_MEMORY_REGISTERED && !(block->flags & CW_BLOCK_FROM_GRAPH) &&
        (pointer->in_struct || !may_mean_another(block, CW_SPACE_ADDRESS, pointer->address)))
        note_stale(launch, pointer, block, false, stale);
    return false;
}

/* Returns whether it leads to the host's memory. */
static bool follow(struct cw_launch *launch, const struct cw_pointer *pointer, struct stale *stale)
{
    if (registry->by_key[CW_SPACE_PIECE] && !pointer->in_struct)
        follow_into_piece(launch, pointer, stale);
    const struct cw_block *block = cw_block_around(pointer->address);
    struct cw_chunk *chunk = cw_chunk_of(block);
    if (!chunk)
        return follow_unpadded(launch, pointer, block, stale);
    if (chunk->state == CW_CHUNK_HELD) {
        if (pointer->address - chunk->address < chunk->bytes)
            note_stale(launch, pointer, block, true, stale);
        return false;
    }
    if (note_given(launch, chunk->address))
        cw_chunk_add_suspect(chunk, &launch->ref);
    chunk->device_knows_it = true;
    return cw_chunk_is_on_host(chunk);
}

/* If the address does have a new owner, the freed block is forgotten, so that this is rare. */
static bool is_ownerless(const struct stale *stale)
{
    int device;
    uint64_t address = stale->pointer.address;
    enum cw_whereabouts whereabouts = cw_locate(address, &device);
    if (whereabouts == CW_NO_ANSWER)
        return false;
    if (whereabouts == CW_DISOWNED && cw_locate_on_host(address) == CW_NOWHERE)
        return true;
    cw_lock();
    struct cw_block *block = cw_registry_holding(registry, CW_SPACE_ADDRESS, address);
    if (block && block->life == CW_FREED)
        cw_registry_forget(registry, block);
    cw_unlock();
    return false;
}

static void report(const struct cw_launch_ref *ref, uint32_t range, const struct stale *stale)
{
    struct cw_finding finding = {.call = ref->call, .stack = ref->stack, .range = range};
    CW_FOUND(&finding, freed_argument, stale->pointer.argument);
    finding.kernel = ref->kernel->symbol;
    finding.address = stale->pointer.address;
    finding.block = stale->block;
    /* A dead tensor's bytes stay as they are until the cache hands them out again, and some code
     * counts on that. */
    if (cw_memory_is_tensor(stale->block.kind))
        cw_finding_doubt(&finding);
    cw_lock();
    struct cw_launch *launch = cw_launch_at(ref->number);
    if (launch)
        launch->reported = true;
    cw_unlock();
    cw_finding_report(&finding);
}

static uint32_t start(void)
{
    return cw_process.options.strict ? CW_OP_BIT(LAUNCH) : 0;
}

/* A graph's tensors are the checker of replays' business, and PyTorch's own launches its own. */
static bool is_left_alone(const struct cw_op *op, const struct stale *stale)
{
    if (!cw_memory_is_tensor(stale->block.kind))
        return false;
    const char *owner = cw_owner(op->stack);
    return op->memory == CW_MEMORY_GRAPH_EXEC || (owner && !strcmp(owner, "PyTorch"));
}

static void list_launch(struct cw_op *op, const struct cw_kernel_call *call)
{
    struct stale stale;
    stale.pointer.address = 0;
    stale.certain = false;
    cw_lock_within_series();
    struct cw_launch *launch = cw_launch_add(call, op);
    struct cw_launch_ref ref = launch->ref;
    for (unsigned i = 0; i < call->pointer_count && !op->excused; i++)
        op->launch.reaches_host |= follow(launch, &call->pointers[i], &stale);
    cw_unlock();
    if (!op->launch.first_number)
        op->launch.first_number = ref.number;
    op->launch.last_number = ref.number;
    if (call->sees_freed && stale.certain && cw_memory_space(stale.block.kind) != CW_SPACE_PIECE)
        return;
    if (stale.pointer.address && !is_left_alone(op, &stale) &&
        (stale.certain || is_ownerless(&stale)))
        report(&ref, op->range, &stale);
}

/* The checker of kernels puts its own. */
static bool puts_marks(void)
{
    const struct cw_options *options = &cw_process.options;
    return (options->guard_pages || options->check_each_launch) && !options->kernels;
}

static void before(struct cw_step *steps, size_t count)
{
    (void)count;
    struct cw_op *op = &steps->op;
    steps->needs_follow_up |= puts_marks();
    for (size_t i = 0; i < op->launch.call_count && !op->captured; i++) {
        if (op->launch.calls[i].kernel)
            list_launch(op, &op->launch.calls[i]);
    }
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    (void)effect;
    const struct cw_op *op = &step->op;
    uint64_t number = 0;
    for (struct cw_launch *launch; (launch = cw_launch_next(op, &number));) {
        if (op->outcome == CW_ACCEPTED)
            cw_launch_taken(number, cw_order_latest(&cw_process.model.order, op->lane));
        else
            launch->refused = op->outcome != CW_CONTEXT_LOST;
    }
}

static void after(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    if (op->outcome == CW_ACCEPTED && op->launch.first_number && puts_marks())
        cw_marks_put(op);
}

const struct cw_checker cw_arguments_checker = {
    .start = start, .before = before, .applied = applied, .after = after};
