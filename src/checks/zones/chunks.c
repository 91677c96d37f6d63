#include "checks/zones/chunks.h"

#include <stdlib.h>
#include <utlist.h>

#include "checks/host/unwritten.h"

enum {
    ANSWERS_KEPT = 256
};

struct cw_chunk *cw_chunks, *cw_suspected_chunks;
static struct cw_registry *const registry = &cw_process.model.registry;

/* Kernels are given the same few blocks, and the same few words that are no device's address, again
 * and again. So each answer is kept with the range of addresses that it holds for. */
struct answer {
    uint64_t first, bytes, changes;
    struct cw_block *block;
};

static struct cw_interval extent_of(const struct cw_block *block)
{
    const struct cw_chunk *chunk = cw_chunk_of(block);
    return chunk ? (struct cw_interval){chunk->base, chunk->base + chunk->size}
                 : (struct cw_interval){block->address, cw_block_end(block)};
}

/* No other block lies in a chunk, so only the two neighbours can have the address in a zone. */
static struct answer search(uint64_t address)
{
    struct cw_block *below = cw_registry_at_or_below(registry, CW_SPACE_ADDRESS, address);
    struct cw_interval low = below ? extent_of(below) : (struct cw_interval){0, 0};
    if (address < low.end)
        return (struct answer){low.first, low.end - low.first, registry->changes, below};
    struct cw_block *above = cw_registry_at_or_above(registry, CW_SPACE_ADDRESS, address);
    struct cw_interval high = above ? extent_of(above) : (struct cw_interval){UINT64_MAX, 0};
    if (above && address >= high.first && address < high.end)
        return (struct answer){high.first, high.end - high.first, registry->changes, above};
    return (struct answer){low.end, high.first - low.end, registry->changes, NULL};
}

struct cw_block *cw_block_around(uint64_t address)
{
    static struct answer recent[ANSWERS_KEPT];
    struct answer *answer = &recent[(address >> 21) % ANSWERS_KEPT];
    if (answer->changes != registry->changes || address - answer->first >= answer->bytes)
        *answer = search(address);
    return answer->block;
}

struct cw_chunk *cw_chunk_holding(uint64_t address)
{
    return cw_chunk_of(cw_block_around(address));
}

struct cw_chunk *cw_chunk_new(enum cw_memory kind, uint64_t bytes, struct cw_context *context)
{
    struct cw_chunk *chunk = calloc(1, sizeof *chunk);
    if (!chunk)
        return NULL;
    chunk->kind = kind;
    chunk->bytes = bytes;
    chunk->context = context;
    cw_lock();
    chunk->born_at = cw_launch_count;
    cw_unwritten_begin(chunk);
    cw_unlock();
    return chunk;
}

static void forget_freed_in(uint64_t first, uint64_t end)
{
    struct cw_block *block;
    while ((block = cw_registry_first_in(registry, CW_SPACE_ADDRESS, first, end))) {
        first = block->address + cw_at_least_one(block->bytes);
        if (block->life == CW_FREED)
            cw_registry_forget(registry, block);
    }
}

void cw_chunk_attach(struct cw_chunk *chunk, struct cw_block *block)
{
    chunk->block = block;
    block->chunk = chunk;
    forget_freed_in(chunk->base, chunk->base + chunk->size);
    cw_chunk_restore(chunk);
}

void cw_chunk_restore(struct cw_chunk *chunk)
{
    chunk->gone = false;
    registry->changes++;
    DL_APPEND2(cw_chunks, chunk, previous, next);
}

static void clear_suspects(struct cw_chunk *chunk)
{
    if (chunk->previous_suspected)
        DL_DELETE2(cw_suspected_chunks, chunk, previous_suspected, next_suspected);
    chunk->previous_suspected = NULL;
    chunk->suspects.count = 0;
    chunk->suspects.more = false;
}

void cw_chunk_remove(struct cw_chunk *chunk)
{
    if (chunk->gone)
        return;
    chunk->gone = true;
    registry->changes++;

    DL_DELETE2(cw_chunks, chunk, previous, next);
    if (chunk->previous_suspected)
        DL_DELETE2(cw_suspected_chunks, chunk, previous_suspected, next_suspected);
    chunk->previous_suspected = NULL;
}

void cw_chunk_dispose(struct cw_chunk *chunk)
{
    chunk->size = 0;
    if (chunk->checks)
        return;
    cw_registry_drop_chunk(registry, chunk->block);
    free(chunk);
}

void cw_chunk_add_suspect(struct cw_chunk *chunk, const struct cw_launch_ref *launch)
{
    struct cw_suspects *suspects = &chunk->suspects;
    if (chunk->excused || !(chunk->before + chunk->after))
        return;
    chunk->unchecked++;
    struct cw_launch_ref *place = suspects->list, *oldest = place;
    for (; place < suspects->list + suspects->count; place++) {
        if (place->kernel == launch->kernel && place->stack == launch->stack) {
            place->number = launch->number;
            return;
        }
        if (place->number < oldest->number)
            oldest = place;
    }
    suspects->more |= suspects->count == CW_SUSPECTS_MAX;
    *(suspects->count == CW_SUSPECTS_MAX ? oldest : &suspects->list[suspects->count++]) = *launch;
    if (!chunk->previous_suspected)
        DL_APPEND2(cw_suspected_chunks, chunk, previous_suspected, next_suspected);
}

void cw_chunk_clear_suspect(struct cw_chunk *chunk, uint64_t launch)
{
    struct cw_suspects *suspects = &chunk->suspects;
    for (unsigned i = 0; i < suspects->count; i++) {
        if (suspects->list[i].number == launch)
            suspects->list[i] = suspects->list[--suspects->count];
    }
    if (!suspects->count)
        clear_suspects(chunk);
}

void cw_chunk_excuse(struct cw_chunk *chunk)
{
    chunk->excused = true;
    clear_suspects(chunk);
}
