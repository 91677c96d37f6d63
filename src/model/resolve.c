#include "model/internal.h"

static uint64_t saturating_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static uint32_t element_bytes(const struct cw_resolved *resolved)
{
    const struct cw_block *block = resolved->block;
    return block && cw_memory_is_array(block->kind) && block->shape ? block->shape->element_bytes
                                                                    : 0;
}

static void find_block(const struct cw_model *model, struct cw_resolved *resolved)
{
    struct cw_region *region = &resolved->region;
    if (region->place == CW_IN_SYMBOL && resolved->side->symbol)
        region->address = resolved->side->symbol;
    enum cw_space space = region->place == CW_IN_ARRAY ? CW_SPACE_HANDLE : CW_SPACE_ADDRESS;
    resolved->block = cw_registry_holding(&model->registry, space, region->address);
    if (region->place == CW_IN_SYMBOL && resolved->block &&
        resolved->block->kind != CW_MEMORY_SYMBOL)
        resolved->block = NULL;
}

static void span_in_array(struct cw_resolved *resolved, struct cw_extent extent)
{
    uint32_t element = element_bytes(resolved);
    if (!element)
        return;
    struct cw_region *region = &resolved->region;
    if (resolved->side->x_in_elements)
        region->x = saturating_product(region->x, element);
    struct cw_region inside = *region;
    inside.address = 0;
    inside.pitch = resolved->block->shape->extent.width;
    inside.slice_rows = cw_at_least_one(resolved->block->shape->extent.height);
    resolved->has_span = cw_region_span(&inside, extent, &resolved->span);
}

static void span_in_memory(const struct cw_model *model, struct cw_resolved *resolved,
                           struct cw_extent extent)
{
    /* The driver reads a pitch or a slice height of 0 as "no padding". */
    struct cw_region tight = resolved->region;
    if (!tight.pitch)
        tight.pitch = tight.x + extent.width;
    if (!tight.slice_rows)
        tight.slice_rows = tight.y + extent.height;
    resolved->has_span = cw_region_span(&tight, extent, &resolved->span);
    if (!resolved->block && resolved->has_span && resolved->span.first != tight.address &&
        tight.place != CW_IN_SYMBOL)
        resolved->block =
            cw_registry_holding(&model->registry, CW_SPACE_ADDRESS, resolved->span.first);
}

void cw_resolve(const struct cw_model *model, struct cw_op *op, struct cw_move *move)
{
    move->extent = op->move.extent;
    move->side_count = op->kind == CW_OP_COPY ? 2 : 1;
    move->unmeasured = false;
    uint32_t element = 0;
    for (int i = 0; i < move->side_count; i++) {
        struct cw_resolved *resolved = &move->sides[i];
        resolved->side = i ? &op->move.from : &op->move.to;
        resolved->role = i ? CW_AS_SOURCE : CW_AS_DESTINATION;
        if (op->kind == CW_OP_USE)
            resolved->role = CW_AS_RANGE;
        resolved->region = resolved->side->region;
        resolved->writes = !i;
        resolved->has_span = false;
        find_block(model, resolved);
        if (!element)
            element = element_bytes(resolved);
        move->unmeasured |= resolved->region.place == CW_IN_ARRAY && !element_bytes(resolved);
    }
    if (move->unmeasured)
        return;
    if (op->move.width_in_elements && element && op->move.extent.width < CW_ABSURD_SIZE)
        move->extent.width = saturating_product(op->move.extent.width, element);
    for (int i = 0; i < move->side_count && !cw_extent_is_empty(move->extent); i++) {
        struct cw_resolved *resolved = &move->sides[i];
        if (resolved->region.place == CW_IN_ARRAY) {
            span_in_array(resolved, move->extent);
            continue;
        }
        if (resolved->side->pitch_in_elements && element)
            resolved->region.pitch = saturating_product(resolved->region.pitch, element);
        span_in_memory(model, resolved, move->extent);
    }
}

static enum cw_side_kind kind_of_block(const struct cw_block *block)
{
    enum cw_account account = cw_memory_account(block->kind);
    if (account == CW_ACCOUNT_PINNED)
        return CW_SIDE_PINNED;
    if (account == CW_ACCOUNT_MANAGED)
        return CW_SIDE_MANAGED;
    if (block->flags & CW_BLOCK_ON_HOST)
        return block->kind == CW_MEMORY_SYMBOL || block->kind == CW_MEMORY_POOL ? CW_SIDE_MANAGED
                                                                                : CW_SIDE_PINNED;
    return CW_SIDE_DEVICE;
}

enum cw_side_kind cw_resolved_kind(const struct cw_resolved *resolved)
{
    enum cw_place place = resolved->region.place;
    if (place == CW_IN_ARRAY)
        return CW_SIDE_ARRAY;
    if (resolved->block && resolved->block->life != CW_FREED)
        return kind_of_block(resolved->block);
    switch (resolved->side->whereabouts) {
    case CW_DRIVER_DEVICE:
        return CW_SIDE_DEVICE;
    case CW_DRIVER_MANAGED:
        return CW_SIDE_MANAGED;
    case CW_DRIVER_PINNED:
        return CW_SIDE_PINNED;
    case CW_UNASKED:
    case CW_NO_ANSWER:
        return place == CW_ON_DEVICE || place == CW_IN_SYMBOL ? CW_SIDE_DEVICE : CW_SIDE_PAGEABLE;
    default:
        return CW_SIDE_PAGEABLE;
    }
}

void cw_finding_at_side(struct cw_finding *finding, const struct cw_resolved *resolved)
{
    finding->side = resolved->role;
    cw_finding_locate(finding, resolved->region.address, resolved->block);
}

void cw_found_near(struct cw_finding *finding, enum cw_mistake mistake,
                   const struct cw_resolved *resolved, const struct cw_block *block)
{
    cw_finding_start(finding, mistake);
    finding->side = resolved->role;
    cw_finding_locate(finding, cw_first_byte(resolved), block);
}
