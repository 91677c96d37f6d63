/* Frees of the wrong thing, by the wrong call, or once too often. */
#include <inttypes.h>

#include "model/describe.h"
#include "model/internal.h"

static const char *right_call(const struct cw_block *block)
{
    bool runtime = cw_call_name(block->call)[2] == 'd';
    switch (block->kind) {
    case CW_MEMORY_PINNED:
        return runtime ? "Use cudaFreeHost." : "Use cuMemFreeHost.";
    case CW_MEMORY_REGISTERED:
        return runtime ? "Use cudaHostUnregister." : "Use cuMemHostUnregister.";
    case CW_MEMORY_ARRAY:
        return runtime ? "Use cudaFreeArray." : "Use cuArrayDestroy.";
    case CW_MEMORY_MIPMAP:
    case CW_MEMORY_MIPMAP_VIEW:
        return runtime ? "Use cudaFreeMipmappedArray." : "Use cuMipmappedArrayDestroy.";
    case CW_MEMORY_IPC:
        return runtime ? "Use cudaIpcCloseMemHandle." : "Use cuIpcCloseMemHandle.";
    case CW_MEMORY_MAPPING:
        return "Use cuMemUnmap.";
    case CW_MEMORY_RESERVATION:
        return "Use cuMemAddressFree.";
    case CW_MEMORY_PHYSICAL:
    case CW_MEMORY_HOST_PHYSICAL:
    case CW_MEMORY_IMPORTED:
        return "Use cuMemRelease.";
    case CW_MEMORY_MEMORY_POOL:
        return runtime ? "Use cudaMemPoolDestroy." : "Use cuMemPoolDestroy.";
    case CW_MEMORY_GRAPH:
        return runtime ? "Use cudaGraphDestroy." : "Use cuGraphDestroy.";
    case CW_MEMORY_GRAPH_EXEC:
        return runtime ? "Use cudaGraphExecDestroy." : "Use cuGraphExecDestroy.";
    default:
        return runtime ? "Use cudaFree." : "Use cuMemFree.";
    }
}

/* The block is blamed only once the verdict is final. */
static enum cw_verdict about(const struct cw_check *check, struct cw_block *block,
                             enum cw_verdict verdict)
{
    cw_describe_block(check->finding, NULL, block);
    if (verdict == CW_GUILTY)
        cw_blame(check->model, block);
    return verdict;
}

static enum cw_verdict freed_before(const struct cw_check *check, struct cw_block *block)
{
    cw_finding_set(check->finding, CW_RULE_DOUBLE_FREE, "%s frees %s that is already %s",
                   check->call, CW_A(cw_memory_noun(block->kind)),
                   block->flags & CW_BLOCK_LOST ? "gone with its context" : "freed");
    /* Every handle's birth is seen, but an address may have gone to a block that was not. */
    bool certain =
        cw_memory_space(block->kind) == CW_SPACE_HANDLE || block->kind == CW_MEMORY_PIECE;
    return about(check, block, certain ? CW_GUILTY : cw_if_refused(check->op));
}

static enum cw_verdict wrong_kind(const struct cw_check *check, struct cw_block *block)
{
    const char *noun = cw_memory_noun(block->kind);
    if (cw_memory_can_leak(block->kind)) {
        cw_finding_set(check->finding, CW_RULE_MISMATCHED_FREE, "%s cannot free %s from %s",
                       check->call, CW_A(noun), cw_call_name(block->call));
        cw_finding_add(check->finding, 0, "%s", right_call(block));
    } else {
        cw_finding_set(check->finding, CW_RULE_INVALID_FREE,
                       "%s is given %s, which is not the program's to free", check->call,
                       CW_A(noun));
    }
    return about(check, block, cw_if_refused(check->op));
}

static enum cw_verdict interior(const struct cw_check *check, struct cw_block *block)
{
    cw_finding_set(check->finding, CW_RULE_INVALID_FREE,
                   "%s is given a pointer %s inside %s%s, not its start", check->call,
                   CW_BYTES(check->op->address - block->address), CW_A(cw_memory_noun(block->kind)),
                   block->life == CW_FREED ? " that is already freed" : "");
    return about(check, block, cw_if_refused(check->op));
}

static enum cw_verdict wrong_size(const struct cw_check *check, struct cw_block *block)
{
    cw_finding_set(check->finding, CW_RULE_INVALID_FREE, "%s is given %s of %s that has %s",
                   check->call, CW_BYTES(check->op->bytes), CW_A(cw_memory_noun(block->kind)),
                   CW_NUMBER(block->bytes));
    return about(check, block, CW_GUILTY);
}

/* The end of a loop over a block is a likely thing to free. */
static enum cw_verdict unknown(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    struct cw_block *before =
        cw_registry_holding(&check->model->registry, CW_SPACE_ADDRESS, op->address - 1);
    if (before && before->life != CW_FREED && op->free.kinds & 1U << before->kind) {
        cw_finding_set(check->finding, CW_RULE_INVALID_FREE,
                       "%s is given the end of %s, not its start", check->call,
                       CW_A(cw_memory_noun(before->kind)));
        return about(check, before, CW_GUILTY);
    }
    cw_finding_set(check->finding, CW_RULE_INVALID_FREE,
                   "%s is given 0x%" PRIx64 ", which is no live %s", check->call, op->address,
                   cw_memory_noun(op->memory));
    cw_finding_add(check->finding, 0,
                   "CUDA did not hand it out, or took it back long ago. It may be host memory, an "
                   "uninitialised variable, or the address of the pointer.");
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
