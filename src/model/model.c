#include "model/model.h"

#include <string.h>

#include "model/internal.h"

static enum cw_verdict check_by_kind(const struct cw_check *check)
{
    enum cw_verdict verdict = check->op->needed.handle ? cw_check_handle(check) : CW_CLEAN;
    if (verdict != CW_CLEAN)
        return verdict;
    switch (check->op->kind) {
    case CW_OP_ALLOC:
        return cw_check_alloc(check);
    case CW_OP_FREE:
        return cw_check_free(check);
    case CW_OP_COPY:
    case CW_OP_FILL:
    case CW_OP_USE:
        return cw_check_move(check);
    default:
        return CW_CLEAN;
    }
}

static void note_refusal(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    bool allocates = op->kind == CW_OP_ALLOC,
         moves = op->kind == CW_OP_COPY || op->kind == CW_OP_FILL;
    bool shaped = allocates && op->alloc.shaped;
    CW_FOUND(check->finding, refused, .status = op->refusal.status_name, .hint = op->refusal.hint,
             .extent = moves    ? op->move.extent
                       : shaped ? op->alloc.extent
                                : (struct cw_extent){op->bytes, 1, 1},
             .has_extent = moves || shaped || (allocates && op->bytes), .allocates = allocates);
    if (op->kind == CW_OP_LAUNCH ||
        (allocates && op->memory != CW_MEMORY_REGISTERED && op->memory != CW_MEMORY_MAPPING))
        return;
    const struct cw_block *block = cw_registry_holding(
        &check->model->registry, cw_memory_space(op->memory), cw_op_subject(op));
    cw_finding_locate(check->finding, cw_op_subject(op),
                      block && block->life != CW_FREED ? block : NULL);
}

/* No rule says why CUDA refused. Queries and hints are how programs probe, so they may fail. */
static enum cw_verdict check_refusal(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    bool changes_memory = op->kind >= CW_OP_ALLOC && op->kind <= CW_OP_FILL;
    if ((!changes_memory && !op->refusal.is_finding) || op->refusal.may_be_probe ||
        (op->outcome != CW_BAD_ARGUMENT && op->outcome != CW_REFUSED))
        return CW_CLEAN;
    note_refusal(check);
    return CW_GUILTY;
}

static enum cw_verdict check_op(const struct cw_check *check)
{
    const struct cw_op *op = check->op;
    if (op->refusal.defect && op->outcome == CW_BAD_ARGUMENT) {
        cw_finding_start(check->finding, op->refusal.defect);
        return CW_GUILTY;
    }
    enum cw_verdict verdict =
        op->refusal.defect && op->outcome == CW_PENDING ? CW_CLEAN : check_by_kind(check);
    return verdict == CW_CLEAN ? check_refusal(check) : verdict;
}

/* One mistake gives one finding, so what will follow from this one is excused. */
static void expect_consequences(struct cw_model *model, struct cw_op *op, enum cw_rule rule)
{
    model->null_explained |= op->kind == CW_OP_ALLOC && rule != CW_RULE_API_FAILURE;
    if (cw_op_is_move(op))
        op->move.stray = rule == CW_RULE_USE_AFTER_FREE || rule == CW_RULE_OUT_OF_BOUNDS ||
                         rule == CW_RULE_SIZE_OVERFLOW || rule == CW_RULE_INVALID_POINTER ||
                         rule == CW_RULE_BAD_PITCH;
}

enum cw_verdict cw_model_check(struct cw_model *model, struct cw_op *op, struct cw_finding *finding,
                               struct cw_question *question)
{
    struct cw_check check = {model, op, finding, question};
    finding->call = op->call;
    finding->stack = op->stack;
    finding->range = op->range;
    if (op->excused || op->outcome == CW_UNLOADING || op->outcome == CW_CONTEXT_LOST)
        return CW_CLEAN;
    enum cw_verdict verdict = check_op(&check);
    finding->item = op->item;
    finding->in_graph = op->in_graph;
    if (verdict == CW_GUILTY)
        expect_consequences(model, op, finding->rule);
    return verdict;
}

static struct cw_transfer_side traced_side(const struct cw_resolved *resolved)
{
    struct cw_transfer_side side = {resolved->region, cw_resolved_kind(resolved), CW_NO_DEVICE};
    if (side.region.place == CW_IN_SYMBOL) {
        side.region.address += side.region.x;
        side.region.x = 0;
    }
    if (side.kind != CW_SIDE_PAGEABLE && side.kind != CW_SIDE_PINNED)
        side.device = resolved->block ? resolved->block->device : resolved->side->device;
    return side;
}

/* Managed memory is wherever the program says that it is. */
static bool counts_as_host(const struct cw_transfer_side *side)
{
    return side->kind == CW_SIDE_PAGEABLE || side->kind == CW_SIDE_PINNED ||
           (side->kind == CW_SIDE_MANAGED && side->region.place == CW_ON_HOST);
}

static enum cw_direction direction(const struct cw_transfer_side *to,
                                   const struct cw_transfer_side *from)
{
    if (counts_as_host(from))
        return counts_as_host(to) ? CW_HOST_TO_HOST : CW_HOST_TO_DEVICE;
    if (counts_as_host(to))
        return CW_DEVICE_TO_HOST;
    bool two_devices = to->device != from->device && to->device >= 0 && from->device >= 0;
    return two_devices ? CW_PEER_TO_PEER : CW_DEVICE_TO_DEVICE;
}

static bool hides_in_cache(const struct cw_model *model, const struct cw_resolved *resolved)
{
    if (!resolved->block || !(resolved->block->flags & CW_BLOCK_IN_CACHE))
        return false;
    const struct cw_block *piece =
        cw_registry_piece(&model->registry, resolved->block, resolved->region.address);
    return !piece;
}

static void count_move(struct cw_model *model, const struct cw_op *op, const struct cw_move *move,
                       const struct cw_transfer *event)
{
    model->progress.steps++;
    model->progress.work++;
    for (int i = 0; i < move->side_count && !move->unmeasured; i++)
        cw_note_coverage(op, move, &move->sides[i]);
    if (op->kind == CW_OP_FILL) {
        cw_tally_add(&model->totals.fills, event->bytes);
        return;
    }
    cw_tally_add(&model->totals.transfers[event->direction], event->bytes);
    model->totals.copies_in_caches +=
        hides_in_cache(model, &move->sides[0]) || hides_in_cache(model, &move->sides[1]);
}

static void apply_move(struct cw_model *model, struct cw_op *op, uint64_t began,
                       const struct cw_observer *observer, struct cw_transfer *event)
{
    struct cw_move move;
    cw_resolve(model, op, &move);
    *event = (struct cw_transfer){.to = traced_side(&move.sides[0]),
                                  .value = (uint32_t)op->move.value,
                                  .async = op->async,
                                  .shaped = op->move.shaped,
                                  .extent = move.extent};
    if (!cw_extent_bytes(move.extent, &event->bytes))
        event->bytes = UINT64_MAX;
    if (op->kind == CW_OP_COPY) {
        event->from = traced_side(&move.sides[1]);
        event->direction = direction(&event->to, &event->from);
    }
    if (op->outcome != CW_ACCEPTED)
        return;
    model->fault_explained |= op->move.stray;
    if (op->kind != CW_OP_USE)
        count_move(model, op, &move, event);
    if (op->lane != CW_NO_LANE && event->bytes)
        cw_order_move(model, op, &move, began, observer);
}

/* For a stream if the op has one, else for the event at its address, else for its device. */
static void apply_wait(struct cw_model *model, const struct cw_op *op, uint64_t began)
{
    if (op->lane != CW_NO_LANE)
        cw_order_host_waited(&model->order, op->lane, began);
    else if (op->address)
        cw_order_host_waited_event(&model->order, op->address, began);
    else
        cw_order_host_waited_device(&model->order, op->device, began);
}

static void apply_launch(struct cw_model *model, const struct cw_op *op)
{
    /* A graph's launch waits for its last one, on whichever stream that was. */
    if (op->address)
        cw_order_wait(&model->order, op->lane, op->address);
    if (op->joins_all)
        cw_order_host_waited_device(&model->order, CW_NO_DEVICE, model->order.now);
    if (op->launch.count)
        cw_order_issue(&model->order, op->lane, CW_OPAQUE_WORK);
    cw_model_count_kernels(model, op->launch.count);
}

void cw_model_apply(struct cw_model *model, struct cw_op *op, uint64_t began,
                    const struct cw_observer *observer, struct cw_effect *effect)
{
    effect->block = 0;
    effect->site = NULL;
    effect->begun = NULL;
    switch (op->kind) {
    case CW_OP_ALLOC:
        cw_apply_alloc(model, op, observer, effect);
        break;
    case CW_OP_FREE:
        cw_apply_free(model, op, began, observer, effect);
        break;
    case CW_OP_COPY:
    case CW_OP_FILL:
    case CW_OP_USE:
        apply_move(model, op, began, observer, &effect->move);
        break;
    case CW_OP_WAIT:
        model->progress.work++;
        if (op->outcome == CW_ACCEPTED)
            apply_wait(model, op, began);
        break;
    case CW_OP_RESET:
        cw_apply_reset(model, op, observer);
        break;
    case CW_OP_LAUNCH:
        if (op->outcome == CW_ACCEPTED)
            apply_launch(model, op);
        break;
    case CW_OP_ORDER:
        if (op->outcome == CW_ACCEPTED)
            cw_order_apply(&model->order, op);
        break;
    default:
        break;
    }
}

void cw_model_count_kernels(struct cw_model *model, uint64_t count)
{
    model->totals.kernels += count;
    model->progress.kernels += count;
    model->progress.steps += count;
    model->progress.work += count;
}

/* Mappings and alloc nodes are meant to come back at the same address. */
void cw_model_pin(struct cw_model *model, struct cw_op *op)
{
    struct cw_move move;
    cw_resolve(model, op, &move);
    for (int i = 0; i < move.side_count; i++) {
        const struct cw_block *block = move.sides[i].block;
        bool lasting = block && block->life != CW_FREED && block->kind != CW_MEMORY_MAPPING &&
                       block->kind != CW_MEMORY_REGISTERED && block->kind != CW_MEMORY_GRAPHICS &&
                       !(block->flags & CW_BLOCK_FROM_GRAPH) && !block->parent;
        move.sides[i].side->expected_block = lasting ? block->serial : 0;
    }
}

static void judge_live_block(struct cw_block *block, void *observer)
{
    cw_judge_coverage(block, observer);
}

void cw_model_finish(struct cw_model *model, const struct cw_observer *observer)
{
    struct cw_observer copy = *observer;
    cw_registry_each(&model->registry, judge_live_block, &copy);
}

void cw_model_clear(struct cw_model *model)
{
    cw_registry_clear(&model->registry);
    cw_order_clear(&model->order);
    cw_sites_clear(&model->sites);
    cw_sites_clear(&model->caches);
    memset(model, 0, sizeof *model);
}
