#include "checks/kernels/runs.h"

#include <stdlib.h>
#include <string.h>

#include "checks/zones/chunks.h"

enum {
    UNCHECKED_ORIGINS_MAX = 32
};

static struct cw_registry *const registry = &cw_process.model.registry;
/* The last block that a kernel may have written without having it among its arguments. */
static uint64_t unseen_writes;
static struct cw_run *runs; /* those that twins can report on */

/* The live tensor or block at this address. Sets `stray` if there was one that is gone. */
static struct cw_block *block_at(uint64_t address, bool *stray)
{
    struct cw_block *block = cw_block_around(address);
    if (!block || block->life == CW_FREED || address - block->address >= block->bytes) {
        *stray = block;
        return NULL;
    }
    struct cw_block *piece = cw_registry_piece(registry, block, address);
    bool is_live = piece && piece->life != CW_FREED;
    *stray = !is_live &&
             (block->flags & (CW_BLOCK_HAS_TENSORS | CW_BLOCK_GRAPH_POOL)) == CW_BLOCK_HAS_TENSORS;
    return is_live ? piece : block;
}

static bool is_fresh(const struct cw_block *block)
{
    return block->serial > unseen_writes &&
           !(block->flags &
             (CW_BLOCK_USED | CW_BLOCK_IN_CACHE | CW_BLOCK_ON_HOST | CW_BLOCK_FROM_GRAPH)) &&
           (block->kind == CW_MEMORY_TENSOR || block->kind == CW_MEMORY_POOL ||
            block->kind == CW_MEMORY_DEVICE);
}

static void set_block(struct cw_origin_facts *origin, struct cw_block *block)
{
    origin->block = cw_facts_of(block);
    origin->serial = block ? block->serial : 0;
    origin->untouched = block && is_fresh(block);
    origin->rounding = block ? block->rounding : 0;
    if (block)
        block->flags |= CW_BLOCK_USED;
}

/* A kernel may go from one mapping into those that touch it. */
static struct cw_bounds mappings_around(const struct cw_block *mapping)
{
    static struct cw_bounds last;
    static uint64_t changes;
    if (changes == registry->changes && mapping->address - last.begin < last.bytes)
        return last;
    uint64_t first = mapping->address, end = cw_block_end(mapping);
    const struct cw_block *next;
    while ((next = cw_registry_holding(registry, CW_SPACE_ADDRESS, first - 1)) &&
           next->kind == mapping->kind && next->life != CW_FREED)
        first = next->address;
    while ((next = cw_registry_at(registry, CW_SPACE_ADDRESS, end)) &&
           next->kind == mapping->kind && next->life != CW_FREED && next->bytes)
        end = cw_block_end(next);
    changes = registry->changes;
    return last = (struct cw_bounds){first, end - first};
}

/* Without bounds every access is looked up, which is slow. Wrong ones cost no more, and the verdict
 * does not rest on them alone. So a pointer just outside a block, as for indices from 1, gets that
 * block's. */
static void bound(struct cw_origin_facts *origin, uint64_t bias)
{
    bool stray;
    struct cw_block *block = bias ? block_at(origin->pointer + bias, &stray) : NULL;
    if (!block && !(block = block_at(origin->pointer, &stray)) && stray) {
        block = cw_block_around(origin->pointer);
        block = block->life == CW_FREED ? NULL : block;
    }
    set_block(origin, block);
    origin->bounded = block && block->kind != CW_MEMORY_REGISTERED; /* the next range may go on */
    if (block && block->kind == CW_MEMORY_MAPPING) {
        struct cw_bounds whole = mappings_around(block);
        origin->block.address = whole.begin;
        origin->block.bytes = whole.bytes;
        origin->serial = 0;
    }
}

static void find_pointers(struct cw_run *run, void **values, void **extra)
{
    const struct cw_twin *twin = run->twin;
    const struct cw_ptx_twin *facts = twin->facts;
    for (const struct cw_ptx_pointer *pointer = facts->pointers;
         pointer < facts->pointers + facts->pointer_count; pointer++) {
        struct cw_ptx_parameter parameter = facts->parameters[pointer->argument];
        const char *value = cw_kernel_argument(
            values, extra,
            (struct cw_parameter){parameter.offset, parameter.bytes, pointer->argument});
        struct cw_origin_facts *origin = &run->origins[run->origin_count];
        *origin = (struct cw_origin_facts){.argument = pointer->argument + 1,
                                           .actions = twin->actions[run->origin_count],
                                           .in_struct = parameter.bytes > sizeof(uint64_t)};
        if (value)
            memcpy(&origin->pointer, value + pointer->offset, sizeof origin->pointer);
        bound(origin, twin->biases[run->origin_count]);
        run->origin_count++;
    }
    for (const struct cw_bounds *variable = twin->variables;
         variable < twin->variables + facts->variable_count; variable++) {
        run->origins[run->origin_count] =
            (struct cw_origin_facts){variable->begin,
                                     {variable->begin, variable->bytes, .kind = CW_MEMORY_SYMBOL,
                                      .device = twin->context->device, .known = true},
                                     .actions = twin->actions[run->origin_count],
                                     .bounded = true};
        run->origin_count++;
    }
    if (twin->actions[run->origin_count]) {
        run->origins[run->origin_count] =
            (struct cw_origin_facts){.actions = twin->actions[run->origin_count], .loaded = true};
        run->origin_count++;
    }
}

/* A twin does not list a pointer that its kernel only passes on, as into a table. */
static void note_given(const struct cw_kernel_call *call)
{
    for (unsigned i = 0; i < call->pointer_count; i++) {
        bool stray;
        struct cw_block *block = block_at(call->pointers[i].address, &stray);
        if (block)
            block->flags |= CW_BLOCK_USED;
    }
}

/* Of a kernel without PTX only the arguments are known. One that is the first to get a new block
 * must be there to be written, and is taken to be so in every launch. A graph's node teaches
 * nothing, since its blocks can be filled before it runs. */
static unsigned infer_pointers(struct cw_twin *twin, const struct cw_kernel_call *call,
                               bool is_node, struct cw_origin_facts *origins)
{
    unsigned count = 0;
    for (const struct cw_pointer *pointer = call->pointers;
         pointer < call->pointers + call->pointer_count; pointer++) {
        uint8_t untold = CW_WORD_STRAY,
                *traits = pointer->word < CW_WORDS_LEARNT ? &twin->words[pointer->word] : &untold;
        bool stray = false;
        struct cw_block *block = block_at(pointer->address, &stray);
        if (stray)
            *traits |= CW_WORD_STRAY;
        if (!block || stray)
            continue;
        bool is_start = pointer->address == block->address;
        if (is_start && !is_node && is_fresh(block))
            *traits |= CW_WORD_WRITTEN;
        block->flags |= CW_BLOCK_USED;
        if (twin->communicates || *traits & CW_WORD_STRAY || (pointer->deep && !is_start) ||
            count == UNCHECKED_ORIGINS_MAX)
            continue;
        struct cw_origin_facts *origin = &origins[count++];
        *origin = (struct cw_origin_facts){
            pointer->address, .argument = pointer->argument + 1, .in_struct = pointer->in_struct,
            .actions = *traits & CW_WORD_WRITTEN ? 1U << CW_WRITES : 1U << CW_USES};
        set_block(origin, block);
    }
    return count;
}

static void start_run(struct cw_run *run, struct cw_twin *twin)
{
    *run = (struct cw_run){.references = 1,
                           .twin = twin,
                           .launch.kernel = twin->kernel,
                           .last_serial = cw_process.model.last_serial};
}

static void note_unseen_writes(const struct cw_twin *twin)
{
    if (twin->communicates || (twin->facts && (twin->facts->needs_table || twin->facts->partial)))
        unseen_writes = cw_process.model.last_serial;
}

struct cw_run *cw_run_infer(struct cw_twin *twin, const struct cw_kernel_call *call, bool is_node)
{
    static union {
        struct cw_run run;
        char room[sizeof(struct cw_run) + UNCHECKED_ORIGINS_MAX * sizeof(struct cw_origin_facts)];
    } latest;
    start_run(&latest.run, twin);
    latest.run.origin_count = infer_pointers(twin, call, is_node, latest.run.origins);
    note_unseen_writes(twin);
    return &latest.run;
}

struct cw_run *cw_run_new(struct cw_twin *twin, const struct cw_grid *shape,
                          const struct cw_kernel_call *call, void **values, void **extra)
{
    const struct cw_ptx_twin *facts = twin->facts;
    cw_lock();
    const struct cw_run *inferred = facts ? NULL : cw_run_infer(twin, call, true);
    size_t origins = facts ? cw_loaded_place(facts) + 1 : inferred->origin_count;
    size_t size = sizeof(struct cw_run) + origins * sizeof(struct cw_origin_facts);
    struct cw_run *run = malloc(size);
    if (run && inferred) {
        memcpy(run, inferred, size);
    } else if (run) {
        start_run(run, twin);
        run->shape = *shape;
        find_pointers(run, values, extra);
        note_given(call);
        note_unseen_writes(twin);
    }
    cw_unlock();
    return run;
}

bool cw_run_needs_table(const struct cw_run *run)
{
    bool needs = run->twin->facts->needs_table;
    for (unsigned i = 0; i < run->origin_count; i++)
        needs |= !run->origins[i].bounded && run->origins[i].actions;
    /* A graph's twins stay as they were armed, and would take the slow way to the heap for good. */
    return needs && !run->twin->tolerant && !(run->in_graph && run->twin->facts->has_heap);
}

static void fill_parameter(struct cw_run *run, struct cw_twin_parameter *parameter,
                           const struct cw_arming *arming)
{
    const struct cw_context *context = run->twin->context;
    uint64_t channel = context->workspace->channel_on_device;
    run->carried_mark = arming->mark;
    run->sampled_blocks = arming->sampling.blocks;
    uint64_t blocks = cw_volume(run->shape.grid), sampled = 2 * (uint64_t)run->sampled_blocks;
    uint64_t between = blocks > sampled ? blocks - sampled : 0;
    *parameter = (struct cw_twin_parameter){
        .records = cw_slab_address(run->slab, run->position),
        .reports = channel + offsetof(struct cw_channel, reports),
        .report_count = channel + offsetof(struct cw_channel, report_count),
        .table = arming->with_table ? run->slab->table : 0,
        .mark_word = cw_mailbox_on_device(context, cw_mailbox_word(context, arming->mark)),
        .mark = arming->mark,
        .launch = run->id,
        .sample_blocks = run->sampled_blocks,
        .sample_budget = (uint32_t)arming->sampling.accesses << 16 | arming->sampling.in_loops,
        .unsampled_blocks = between < UINT32_MAX ? (uint32_t)between : UINT32_MAX};
    for (uint32_t i = 0; i < run->twin->facts->pointer_count; i++) {
        const struct cw_origin_facts *origin = &run->origins[i];
        parameter->bounds[i] = origin->bounded
                                   ? (struct cw_bounds){origin->block.address, origin->block.bytes}
                                   : (struct cw_bounds){0};
    }
}

bool cw_run_arm(struct cw_run *run, CUfunction function, void **values, void **extra,
                const struct cw_arming *arming)
{
    static uint32_t last_id;
    const struct cw_ptx_twin *facts = run->twin->facts;
    uint32_t own = facts->parameter_count - 1;
    void **list =
        calloc(1, facts->parameter_count * sizeof *list + sizeof(struct cw_twin_parameter) +
                      (facts->pointer_count + 1) * sizeof(struct cw_bounds));
    for (uint32_t i = 0; list && i < own; i++) {
        list[i] = cw_kernel_argument(
            values, extra,
            (struct cw_parameter){facts->parameters[i].offset, facts->parameters[i].bytes, i});
        if (!list[i]) {
            free(list);
            return false;
        }
    }
    if (!list)
        return false;
    cw_lock();
    run->id = ++last_id ? last_id : ++last_id;
    run->function = function;
    run->slab = arming->slab;
    run->position = arming->position;
    HASH_ADD(hh, runs, id, sizeof run->id, run);
    cw_unlock();
    list[own] = list + own + 1;
    fill_parameter(run, list[own], arming);
    run->values = list;
    return true;
}

void cw_run_disarm(struct cw_run *run, bool taken)
{
    free(run->values);
    run->values = NULL;
    if (!taken)
        run->function = NULL;
}

struct cw_run *cw_run_find(uint32_t id)
{
    struct cw_run *run;
    HASH_FIND(hh, runs, &id, sizeof id, run);
    return run;
}

struct cw_run *cw_run_hold(struct cw_run *run)
{
    if (run)
        run->references++;
    return run;
}

void cw_run_release(struct cw_run *run)
{
    if (!run || --run->references)
        return;
    if (run->id)
        HASH_DEL(runs, run); /* NOLINT(clang-analyzer-core.NullDereference) */
    free(run->values);
    free(run);
}
