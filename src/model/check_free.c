/* Frees of the wrong thing, by the wrong call, or once too often. */

#include "model/internal.h"

/* The block is blamed only once the verdict is final. */
static enum cw_verdict about(const struct cw_check *check, struct cw_block *block,
                             enum cw_verdict verdict)
{
    cw_finding_locate(check->finding, check->op->address, block);
    if (verdict == CW_GUILTY)
        cw_blame(block);
    return verdict;
}

static enum cw_verdict freed_before(const struct cw_check *check, struct cw_block *block)
{
    CW_FOUND(check->finding, second_free, 0);
    /* Every handle's birth is seen, but an address may have gone to a block that was not. */
    bool certain =
        cw_memory_space(block->kind) == CW_SPACE_HANDLE || block->kind == CW_MEMORY_PIECE;
    return about(check, block, certain ? CW_GUILTY : cw_if_refused(check->op));
}

static enum cw_verdict wrong_kind(const struct cw_check *check, struct cw_block *block)
{
    cw_finding_start(check->finding, cw_memory_can_leak(block->kind) ? CW_MISTAKE_wrong_free_call
                                                                     : CW_MISTAKE_free_of_borrowed);
    return about(check, block, cw_if_refused(check->op));
}

static enum cw_verdict interior(const struct cw_check *check, struct cw_block *block)
{
    CW_FOUND(check->finding, free_of_interior, 0);
    return about(check, block, cw_if_refused(check->op));
}

static enum cw_verdict wrong_size(const struct cw_check *check, struct cw_block *block)
{
    CW_FOUND(check->finding, free_of_wrong_size, check->op->bytes);
    return about(check, block, CW_GUILTY);
}

/* The end of a loop over a block is a likely thing to free. */
static enum cw_verdict unknown(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    struct cw_block *before =
        cw_registry_holding(&check->model->registry, CW_SPACE_ADDRESS, op->address - 1);
    if (before && before->life != CW_FREED && op->free.kinds & 1U << before->kind) {
        CW_FOUND(check->finding, free_of_end, 0);
        return about(check, before, CW_GUILTY);
    }
    CW_FOUND(check->finding, free_of_unknown, op->memory);
    check->finding->address = op->address;
    return CW_GUILTY;
}

/* In the space that the call frees from if it is there, and otherwise in any. */
static struct cw_block *target(const struct cw_registry *registry, const struct cw_op *op)
{
    struct cw_block *block =
        cw_registry_holding(registry, cw_memory_space(op->memory), op->address);
    /* A range that was unregistered is plain host memory again. */
    if (block && block->life == CW_FREED && block->kind == CW_MEMORY_REGISTERED &&
        op->memory != CW_MEMORY_REGISTERED)
        return NULL;
    const enum cw_space others[] = {CW_SPACE_ADDRESS, CW_SPACE_HANDLE, CW_SPACE_RESERVATION};
    for (size_t i = 0; !block && i < sizeof others / sizeof *others; i++) {
        block = cw_registry_holding(registry, others[i], op->address);
        if (block && block->life == CW_FREED)
            block = NULL;
    }
    return block;
}

enum cw_verdict cw_check_free(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    if (!op->address || op->free.children)
        return CW_CLEAN;
    struct cw_block *block = target(&check->model->registry, op);
    bool refused = op->outcome == CW_BAD_ARGUMENT;
    if (!block)
        return refused ? unknown(check) : CW_CLEAN;
    if (block->address != op->address)
        return interior(check, block);
    bool own_mark = block->serial == op->free.marked;
    if (block->life == CW_FREED || !block->references ||
        (block->life == CW_FREEING && !own_mark && refused))
        return freed_before(check, block);
    if (!(op->free.kinds & 1U << block->kind))
        return wrong_kind(check, block);
    if (refused && op->bytes && op->bytes != block->bytes &&
        (!op->free.range || op->bytes < block->bytes))
        return wrong_size(check, block);
    return CW_CLEAN;
}
