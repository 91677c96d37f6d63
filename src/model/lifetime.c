/* Blocks begin and end, and the totals and the sites follow. */
#include <stdlib.h>

#include "model/internal.h"

static bool is_view(const struct cw_block *block)
{
    return block->parent && block->kind != CW_MEMORY_MAPPING;
}

static struct cw_site *site_for(struct cw_model *model, uint32_t stack, enum cw_memory kind)
{
    struct cw_site **recent = &model->recent_sites[stack % CW_RECENT_SITES];
    if (!*recent || (*recent)->holding.stack != stack || (*recent)->holding.kind != kind)
        *recent = cw_site_for(&model->sites, stack, kind);
    return *recent;
}

void cw_blame(struct cw_block *block)
{
    struct cw_site *site = block->site;
    if (block->flags & CW_BLOCK_BLAMED)
        return;
    block->flags |= CW_BLOCK_BLAMED;
    if (block->life != CW_FREED)
        cw_tally_add(&site->excused, block->bytes);
    else if (block->flags & CW_BLOCK_LOST)
        cw_tally_remove(&site->lost, block->bytes);
}

bool cw_block_is_leaking(const struct cw_block *block)
{
    if ((block->life == CW_FREED && !(block->flags & CW_BLOCK_LOST)) ||
        block->flags & (CW_BLOCK_BLAMED | CW_BLOCK_REACHABLE) || !cw_memory_can_leak(block->kind))
        return false;
    return !block->site->in_cache;
}

void cw_block_reached(struct cw_block *block)
{
    block->flags |= CW_BLOCK_REACHABLE;
    cw_tally_add(&block->site->reachable, block->bytes);
}

static void discount(struct cw_model *model, const struct cw_block *block)
{
    enum cw_account account = cw_memory_account(block->kind);
    if (account != CW_ACCOUNT_UNCOUNTED)
        model->totals.live_bytes[account] -= block->bytes;
    if (block->kind == CW_MEMORY_TENSOR)
        model->totals.live_tensor_bytes -= block->bytes;
    model->views -= is_view(block);
    struct cw_site *site = block->site;
    cw_site_lost(site, block->bytes, model->progress);
    if (block->flags & CW_BLOCK_REACHABLE)
        cw_tally_remove(&site->reachable, block->bytes);
    if (block->flags & CW_BLOCK_BLAMED)
        cw_tally_remove(&site->excused, block->bytes);
    else if (block->flags & CW_BLOCK_LOST)
        cw_tally_add(&site->lost, block->bytes);
}

/* Who ends blocks, and who hears of it. */
struct ending {
    struct cw_model *model;
    const struct cw_op *op;
    const struct cw_observer *observer;
    uint64_t parent;
};

static void end_children(const struct ending *ending, uint64_t parent);

/* NOLINTBEGIN(misc-no-recursion): a block takes along its views, and a mapping its memory. */
static void end_block(const struct ending *ending, struct cw_block *block, bool announce)
{
    struct cw_model *model = ending->model;
    const struct cw_observer *observer = ending->observer;
    cw_judge_coverage(block, observer);
    discount(model, block);
    if (announce)
        observer->ended(observer->data, block,
                        (block->flags & (CW_BLOCK_LOST | CW_BLOCK_BLAMED)) == CW_BLOCK_LOST &&
                            cw_memory_can_leak(block->kind));
    if (block->life == CW_LIVE || ending->op->kind == CW_OP_FREE) {
        block->free_call = (uint16_t)(ending->op->kind == CW_OP_ALLOC ? 0 : ending->op->call);
        block->free_stack = ending->op->stack;
    }
    uint64_t key = block->address, parent = block->parent;
    bool mapping = block->kind == CW_MEMORY_MAPPING, has_views = !mapping && block->dependents;
    cw_registry_retire(&model->registry, block);
    struct cw_block *memory =
        mapping ? cw_registry_at(&model->registry, CW_SPACE_HANDLE, parent) : NULL;
    if (memory && memory->life != CW_FREED && memory->dependents && !--memory->dependents &&
        !memory->references)
        end_block(ending, memory, true);
    if (has_views)
        end_children(ending, key);
}

static void end_if_child(struct cw_block *block, void *data)
{
    const struct ending *ending = data;
    /* Views of views are found by their root, so that this walk never nests. */
    if (is_view(block) && block->parent == ending->parent) {
        block->dependents = 0;
        end_block(ending, block, true);
    }
}

static void end_children(const struct ending *ending, uint64_t parent)
{
    struct ending children = *ending;
    children.parent = parent;
    if (ending->model->views)
        cw_registry_each(&ending->model->registry, end_if_child, &children);
}
/* NOLINTEND(misc-no-recursion) */

/* CUDA has handed out an address, so whatever was thought to be there is gone: its free is still
 * on its way back to another thread, or was never seen. */
static void displace(const struct ending *ending, enum cw_space space, uint64_t address,
                     uint64_t bytes)
{
    struct cw_registry *registry = &ending->model->registry;
    struct cw_block *old = cw_registry_at(registry, space, address);
    if (old && old->life != CW_FREED)
        end_block(ending, old, true);
    if (space == CW_SPACE_HANDLE || (old && bytes <= old->bytes))
        return;
    for (uint64_t end = address + bytes;
         (old = cw_registry_first_in(registry, space, address, end));) {
        address = old->address + cw_at_least_one(old->bytes);
        if (old->life != CW_FREED)
            end_block(ending, old, true);
    }
}

static void attach_to_parent(struct cw_model *model, struct cw_block *block, uint64_t key)
{
    struct cw_block *parent = cw_registry_at(&model->registry, CW_SPACE_HANDLE, key);
    block->parent = key;
    if (parent && parent->life != CW_FREED) {
        if (is_view(parent))
            block->parent = parent->parent;
        parent->dependents++;
        if (block->kind == CW_MEMORY_MAPPING) {
            block->device = parent->device;
            block->flags |= parent->flags & CW_BLOCK_ON_HOST;
        }
    }
    model->views += is_view(block);
}

static void fill_in(struct cw_model *model, struct cw_block *block, const struct cw_op *op)
{
    block->serial = ++model->last_serial;
    block->references = 1;
    block->stack = op->stack;
    block->call = (uint16_t)op->call;
    block->device = (int16_t)op->device;
    block->context = op->context;
    block->flags = op->alloc.block_flags;
    if (op->lane != CW_NO_LANE) {
        block->born = cw_order_issue(&model->order, op->lane, CW_PLAIN_WORK);
        block->stream = op->stream;
    }
    if (op->alloc.shaped && (block->shape = calloc(1, sizeof *block->shape))) {
        block->shape->extent = op->alloc.extent;
        block->shape->pitch = op->alloc.pitch;
        block->shape->element_bytes = op->alloc.element_bytes;
    }
    if (cw_memory_is_tensor(block->kind))
        cw_tensor_begins(model, block, op);
    if (op->alloc.parent)
        attach_to_parent(model, block, op->alloc.parent);
}

static void count(struct cw_model *model, const struct cw_block *block, struct cw_site *site)
{
    struct cw_totals *totals = &model->totals;
    enum cw_account account = cw_memory_account(block->kind);
    if (account != CW_ACCOUNT_UNCOUNTED) {
        cw_tally_add(&totals->allocations, block->bytes);
        totals->live_bytes[account] += block->bytes;
        if (totals->live_bytes[account] > totals->peak_bytes[account])
            totals->peak_bytes[account] = totals->live_bytes[account];
        model->allocation_failed = false;
    }
    model->progress.steps++;
    site->holding.call = block->call;
    cw_site_gained(site, block->bytes, model->progress);
}

/* True if the op names a block that is there already. */
static bool take_again(struct cw_model *model, const struct cw_op *op)
{
    struct cw_block *block =
        cw_registry_at(&model->registry, cw_memory_space(op->memory), op->address);
    if (!block || block->life != CW_LIVE)
        return false;
    if (!cw_memory_can_leak(op->memory))
        return block->kind == op->memory && block->bytes == op->bytes;
    if (!op->alloc.retains)
        return false;
    if (!block->references++ && block->flags & CW_BLOCK_BLAMED) {
        block->flags &= (uint16_t)~CW_BLOCK_BLAMED;
        cw_tally_remove(&block->site->excused, block->bytes);
    }
    return true;
}

void cw_apply_alloc(struct cw_model *model, const struct cw_op *op,
                    const struct cw_observer *observer, struct cw_effect *effect)
{
    if (op->outcome != CW_ACCEPTED) {
        model->allocation_failed |= op->memory != CW_MEMORY_REGISTERED;
        return;
    }
    if (!op->address || take_again(model, op))
        return;
    displace(&(struct ending){model, op, observer, 0}, cw_memory_space(op->memory), op->address,
             op->bytes);
    struct cw_site *site = site_for(model, op->stack, op->memory);
    struct cw_block *block =
        site ? cw_registry_add(&model->registry, op->memory, op->address, op->bytes) : NULL;
    if (!block) {
        model->out_of_memory = true;
        return;
    }
    block->site = site;
    fill_in(model, block, op);
    bool holds_none = !site->holding.live.count && !site->lost.count;
    site->range = holds_none || site->range == op->range ? op->range : 0;
    count(model, block, site);
    if (cw_memory_is_tensor(block->kind))
        site->owner_known = site->in_cache = true;
    else if (site->in_cache)
        block->flags |= CW_BLOCK_IN_CACHE;
    effect->block = block->serial;
    effect->site = site;
    effect->begun = block;
}

static struct cw_block *block_to_free(const struct cw_model *model, const struct cw_op *op)
{
    return cw_registry_at(&model->registry, cw_memory_space(op->memory), op->address);
}

/* Calls `each` on the unfreed blocks within a range free. */
static void each_in_range(const struct ending *ending,
                          void (*each)(const struct ending *, struct cw_block *))
{
    const struct cw_op *op = ending->op;
    uint64_t first = op->address, end = op->address + op->bytes;
    struct cw_block *block;
    while ((block = cw_registry_first_in(&ending->model->registry, CW_SPACE_ADDRESS, first, end))) {
        first = block->address + cw_at_least_one(block->bytes);
        if (block->life != CW_FREED && op->free.kinds & 1U << block->kind)
            each(ending, block);
    }
}

static void mark(const struct ending *ending, struct cw_block *block)
{
    block->life = CW_FREEING;
    block->free_call = (uint16_t)ending->op->call;
    block->free_stack = ending->op->stack;
}

static bool is_done(const struct cw_op *op)
{
    return op->outcome == CW_ACCEPTED || op->outcome == CW_UNLOADING;
}

static void conclude_marked(const struct ending *ending, struct cw_block *block)
{
    if (block->life == CW_FREEING && is_done(ending->op))
        end_block(ending, block, true);
    else
        block->life = CW_LIVE;
}

void cw_model_mark_free(struct cw_model *model, struct cw_op *op)
{
    struct ending ending = {model, op, NULL, 0};
    struct cw_block *block = block_to_free(model, op);
    if (op->free.range) {
        each_in_range(&ending, mark);
    } else if (block && block->life != CW_FREED && !op->free.children) {
        op->free.marked = block->serial;
        op->free.pool_block = cw_block_is_pooled(block);
        if (block->life == CW_LIVE && block->references == 1)
            mark(&ending, block);
    }
}

/* Returns whether the block ended. Physical memory outlives its handle while it is mapped. */
static bool release(const struct ending *ending, struct cw_block *block)
{
    block->life = CW_LIVE;
    if (!block->references || --block->references)
        return false;
    if (block->dependents && ending->op->free.kinds & CW_KIND_BIT(PHYSICAL)) {
        cw_blame(block);
        return false;
    }
    end_block(ending, block, false);
    return true;
}

void cw_apply_free(struct cw_model *model, const struct cw_op *op, uint64_t began,
                   const struct cw_observer *observer, struct cw_effect *effect)
{
    struct ending ending = {model, op, observer, 0};
    model->progress.work++;
    bool accepted = op->outcome == CW_ACCEPTED;
    if (accepted && op->address && op->joins_all && !op->free.pool_block)
        cw_order_host_waited_device(&model->order, CW_NO_DEVICE, began);
    if (op->free.range) {
        each_in_range(&ending, conclude_marked);
        return;
    }
    if (op->free.children && is_done(op))
        end_children(&ending, op->address);
    struct cw_block *block = block_to_free(model, op);
    if (block && block->life == CW_FREED && op->outcome == CW_UNLOADING)
        cw_blame(block); /* the runtime ended its context before this destructor ran */
    if (!block || block->serial != op->free.marked || block->life == CW_FREED)
        return;
    if (!is_done(op)) {
        block->life = CW_LIVE;
        return;
    }
    if (cw_memory_is_tensor(block->kind))
        cw_tensor_ends(model, block);
    else if (accepted && (op->lane != CW_NO_LANE || cw_block_is_pooled(block)))
        cw_order_free(model, op, block, observer);
    uint64_t serial = block->serial;
    if (release(&ending, block))
        effect->block = serial;
}

static void lose_if_in_context(struct cw_block *block, void *data)
{
    const struct ending *ending = data;
    if (cw_model_is_lost(ending->model, block->device))
        cw_blame(block);
    if (block->context != ending->op->context)
        return;
    block->flags |= CW_BLOCK_LOST;
    block->dependents = 0; /* its views are in the same context, and get their own turn */
    end_block(ending, block, true);
}

void cw_apply_reset(struct cw_model *model, const struct cw_op *op,
                    const struct cw_observer *observer)
{
    if (op->outcome != CW_ACCEPTED || !op->context)
        return;
    cw_registry_each(&model->registry, lose_if_in_context,
                     &(struct ending){model, op, observer, 0});
    cw_order_close_context(&model->order, op->context);
    model->lost_devices &= ~cw_device_bits(op->device);
    model->fault_explained = false;
}
