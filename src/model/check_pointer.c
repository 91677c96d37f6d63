/* Whether each side of an op is memory at all, still alive, and where the program says it is. */

#include "model/internal.h"

enum {
    NULL_PAGE = 4096,
    NEARBY = 2 << 20,
    SUBALLOCATED_BELOW = 2 << 20 /* larger pinned blocks are unmapped as soon as they are freed */
};

static enum cw_verdict ask(const struct cw_check *check, const struct cw_resolved *resolved,
                           bool thorough)
{
    *check->question = (struct cw_question){resolved->side, cw_first_byte(resolved), thorough};
    return CW_ASK;
}

static enum cw_verdict used_after_free(const struct cw_check *check,
                                       const struct cw_resolved *resolved)
{
    struct cw_block *block = resolved->block;
    CW_FOUND_AT(check->finding, resolved, freed_side, 0);
    if (block->flags & CW_BLOCK_LOST)
        cw_blame(block);
    return CW_GUILTY;
}

enum cw_verdict cw_check_handle(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    struct cw_block *block =
        cw_registry_at(&check->model->registry, CW_SPACE_HANDLE, op->needed.handle);
    if (!block || block->life != CW_FREED || block->kind != op->needed.kind)
        return CW_CLEAN;
    CW_FOUND(check->finding, destroyed_handle, 0);
    cw_finding_locate(check->finding, op->needed.handle, block);
    /* CUDA makes default pools and child graphs unseen, and one may have taken the handle. */
    bool reusable = block->kind == CW_MEMORY_MEMORY_POOL || block->kind == CW_MEMORY_GRAPH;
    return reusable ? cw_if_refused(op) : CW_GUILTY;
}

static enum cw_verdict replaced_since_build(const struct cw_check *check,
                                            const struct cw_resolved *resolved)
{
    CW_FOUND_AT(check->finding, resolved, stale_node, 0);

    /* Some programs count on a pool to give the same address again, and check that it did. */
    if (resolved->block && resolved->block->life != CW_FREED &&
        resolved->block->kind == CW_MEMORY_POOL)
        check->finding->severity = CW_WARNING;
    return CW_GUILTY;
}

static enum cw_verdict null_pointer(const struct cw_check *check,
                                    const struct cw_resolved *resolved)
{
    CW_FOUND_AT(check->finding, resolved, null_side, resolved->region.place == CW_IN_ARRAY);
    return check->model->allocation_failed || check->model->null_explained ? CW_EXCUSED : CW_GUILTY;
}

static enum cw_verdict check_array(const struct cw_check *check, const struct cw_resolved *resolved)
{
    const struct cw_block *block = resolved->block;
    if (block && cw_memory_is_array(block->kind))
        return block->life == CW_FREED ? used_after_free(check, resolved) : CW_CLEAN;
    if (!block)
        block = cw_registry_holding(&check->model->registry, CW_SPACE_ADDRESS,
                                    resolved->region.address);
    if (!block || block->life == CW_FREED)
        return CW_CLEAN;
    cw_found_near(check->finding, CW_MISTAKE_not_an_array, resolved, block);
    return cw_if_refused(check->op);
}

static enum cw_verdict handle_as_pointer(const struct cw_check *check,
                                         const struct cw_resolved *resolved,
                                         const struct cw_block *handle)
{
    cw_found_near(check->finding, CW_MISTAKE_handle_as_pointer, resolved, handle);
    /* One that belongs to no context may have ended unseen, and its memory gone to the heap. */
    return handle->context ? CW_GUILTY : cw_if_refused(check->op);
}

/* The small pinned or managed block that lies before the address, in one of the driver's chunks.
 * CUDA takes the rest of such a chunk for ordinary host memory, and accepts a copy there. */
static const struct cw_block *chunk_mate(const struct cw_check *check, uint64_t address)
{
    const struct cw_block *block = cw_registry_last_in(
        &check->model->registry, CW_SPACE_ADDRESS, address - address % SUBALLOCATED_BELOW, address);
    bool carved = block && block->life != CW_FREED && block->bytes <= SUBALLOCATED_BELOW / 2 &&
                  (block->kind == CW_MEMORY_PINNED || block->kind == CW_MEMORY_MANAGED);
    return carved ? block : NULL;
}

/* The driver disowns the address, and the host cannot read it. */
static enum cw_verdict points_nowhere(const struct cw_check *check,
                                      const struct cw_resolved *resolved)
{
    const struct cw_registry *registry = &check->model->registry;
    uint64_t address = cw_first_byte(resolved);
    const struct cw_block *reservation =
        cw_registry_holding(registry, CW_SPACE_RESERVATION, address);
    const struct cw_block *before = cw_registry_last_in(
        registry, CW_SPACE_ADDRESS, address > NEARBY ? address - NEARBY : 0, address);
    const struct cw_block *after =
        resolved->has_span
            ? cw_registry_first_in(registry, CW_SPACE_ADDRESS, address, resolved->span.end)
            : NULL;
    if (reservation && reservation->life != CW_FREED) {
        cw_found_near(check->finding, CW_MISTAKE_nothing_mapped, resolved, reservation);
    } else if (after && after->life != CW_FREED &&
               (!before || after->address - address < address - cw_block_end(before))) {
        cw_found_near(check->finding, CW_MISTAKE_starts_outside, resolved, after);
    } else if (before && before->life != CW_FREED) {
        cw_found_near(check->finding, CW_MISTAKE_starts_outside, resolved, before);
    } else {
        cw_found_near(check->finding, CW_MISTAKE_wild_pointer, resolved, NULL);
    }
    return cw_if_refused(check->op);
}

static enum cw_verdict check_unknown(const struct cw_check *check,
                                     const struct cw_resolved *resolved)
{
    const struct cw_op *op = check->op;
    enum cw_whereabouts whereabouts = resolved->side->whereabouts;
    const struct cw_block *handle =
        cw_registry_at(&check->model->registry, CW_SPACE_HANDLE, resolved->region.address);
    if (handle && handle->life != CW_FREED)
        return handle_as_pointer(check, resolved, handle);
    if (whereabouts == CW_UNASKED)
        return ask(check, resolved, false);
    bool doubtful = op->outcome == CW_BAD_ARGUMENT ||
                    (resolved->region.place == CW_ON_DEVICE && op->kind != CW_OP_USE);
    const struct cw_block *mate = chunk_mate(check, cw_first_byte(resolved));
    if (whereabouts == CW_DISOWNED && (doubtful || mate))
        return ask(check, resolved, true);
    if (whereabouts == CW_DRIVER_SURPLUS && mate) {
        cw_found_near(check->finding, CW_MISTAKE_starts_outside, resolved, mate);
        return CW_GUILTY;
    }
    if (whereabouts == CW_NOWHERE)
        return points_nowhere(check, resolved);
    if (whereabouts > CW_DISOWNED && resolved->region.place == CW_ON_DEVICE &&
        !op->move.kind_stated) {
        CW_FOUND_AT(check->finding, resolved, host_pointer, 0);
        return cw_if_refused(op);
    }
    return CW_CLEAN;
}

/* An address that was freed may since have gone to the host's allocator, or to the driver's own. */
static enum cw_verdict check_freed(const struct cw_check *check, struct cw_resolved *resolved)
{
    struct cw_block *block = resolved->block;
    enum cw_whereabouts whereabouts = resolved->side->whereabouts;
    if (block->kind == CW_MEMORY_REGISTERED)
        return CW_CLEAN;
    if (block->chunk) /* it is in quarantine, so the address has no new owner */
        return used_after_free(check, resolved);
    if (whereabouts == CW_UNASKED || whereabouts == CW_DISOWNED)
        return ask(check, resolved, true);
    if (whereabouts == CW_NO_ANSWER)
        return CW_CLEAN;
    bool surplus = whereabouts == CW_DRIVER_SURPLUS && block->bytes < SUBALLOCATED_BELOW &&
                   cw_memory_account(block->kind) != CW_ACCOUNT_DEVICE;
    /* A pool keeps its addresses, and the driver a block until its stream reaches the free. */
    bool kept = whereabouts == CW_DRIVER_DEVICE &&
                (block->kind == CW_MEMORY_POOL ||
                 !cw_order_precedes(&check->model->order, block->born, CW_NO_LANE));
    if (whereabouts == CW_NOWHERE || surplus || kept)
        return used_after_free(check, resolved);
    cw_registry_forget(&check->model->registry, block);
    return CW_CLEAN;
}

/* Hints and exports are about a cache's segment, and so is a copy that saves all of it. */
static bool means_segment(const struct cw_check *check, const struct cw_resolved *resolved)
{
    return check->op->kind == CW_OP_USE ||
           (resolved->has_span && resolved->span.first == resolved->block->address &&
            resolved->span.end == cw_block_end(resolved->block));
}

static enum cw_verdict check_piece(const struct cw_check *check, struct cw_resolved *resolved)
{
    struct cw_block *piece =
        cw_registry_piece(&check->model->registry, resolved->block, resolved->region.address);
    if (!piece || (cw_memory_is_tensor(piece->kind) && piece->bytes != resolved->block->bytes &&
                   means_segment(check, resolved)))
        return CW_CLEAN;
    resolved->block = piece;
    return piece->life == CW_FREED ? used_after_free(check, resolved) : CW_CLEAN;
}

enum cw_verdict cw_check_pointer(const struct cw_check *check, struct cw_resolved *resolved)
{
    struct cw_block *block = resolved->block;
    uint64_t expected = resolved->side->expected_block;
    if (resolved->region.place == CW_IN_SYMBOL)
        return CW_CLEAN;
    if (resolved->region.address < NULL_PAGE && !block)
        return null_pointer(check, resolved);
    if (expected && (!block || block->serial != expected))
        return replaced_since_build(check, resolved);
    if (expected && block->life == CW_FREED)
        return used_after_free(check, resolved);
    if (resolved->region.place == CW_IN_ARRAY)
        return check_array(check, resolved);
    if (block && block->life != CW_FREED)
        return check_piece(check, resolved);
    enum cw_verdict verdict = block ? check_freed(check, resolved) : CW_CLEAN;
    if (verdict != CW_CLEAN)
        return verdict;
    resolved->block = NULL;
    return check_unknown(check, resolved);
}

static bool contradicts(const struct cw_resolved *resolved)
{
    enum cw_side_kind kind = cw_resolved_kind(resolved);
    if (resolved->region.place == CW_ON_HOST)
        return kind == CW_SIDE_DEVICE;
    return resolved->region.place == CW_ON_DEVICE && kind == CW_SIDE_PAGEABLE;
}

enum cw_verdict cw_check_direction(const struct cw_check *check, const struct cw_move *move)
{
    const struct cw_resolved *to = &move->sides[0], *from = &move->sides[1];
    if (!check->op->move.kind_stated || (!contradicts(to) && !contradicts(from)))
        return CW_CLEAN;
    const struct cw_resolved *wrong = contradicts(to) ? to : from;
    CW_FOUND_AT(check->finding, wrong, wrong_direction,
                {to->region.address, cw_resolved_kind(to), to->region.place == CW_ON_HOST},
                {from->region.address, cw_resolved_kind(from), from->region.place == CW_ON_HOST},
                !to->block && !from->block);
    if (check->op->outcome == CW_ACCEPTED)
        check->finding->severity = CW_WARNING;
    return check->op->outcome == CW_PENDING ? CW_SUSPECT : CW_GUILTY;
}
