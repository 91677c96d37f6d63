#include "checks/zones/chunks.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "checks/host/unwritten.h"
#include "device/launches.h"

enum {
    RECENT_BITS = 8
};

struct cw_chunk *cw_chunks, *cw_handed_chunks;

static void *tree;
static struct cw_chunk *recent[1 << RECENT_BITS];

static int compare(const void *left, const void *right)
{
    const struct cw_chunk *a = left, *b = right;
    return (a->base >= b->base + b->size) - (b->base >= a->base + a->size);
}

struct cw_chunk *cw_chunk_holding(uint64_t address)
{
    struct cw_chunk **slot = &recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
    if (*slot && address - (*slot)->base < (*slot)->size)
        return *slot;
    struct cw_chunk point;
    point.base = address;
    point.size = 1;
    struct cw_chunk **node = address < UINT64_MAX ? tfind(&point, &tree, compare) : NULL;
    return node ? *slot = *node : NULL;
}

struct cw_chunk *cw_chunk_new(enum cw_memory kind, uint64_t bytes, struct cw_station *station)
{
    struct cw_chunk *chunk = calloc(1, sizeof *chunk);
    if (!chunk)
        return NULL;
    chunk->block.kind = kind;
    chunk->block.bytes = bytes;
    chunk->block.call = cw_above->call;
    chunk->station = station;
    cw_lock();
    chunk->born_at = cw_launch_count;
    cw_unwritten_begin(chunk);
    cw_unlock();
    return chunk;
}

/* A chunk in the way is one whose end was never seen. It is only set aside: lists may hold it. */
void cw_chunk_enter(struct cw_chunk *chunk)
{
    struct cw_chunk **node;
    cw_lock();
    while ((node = tsearch(chunk, &tree, compare)) && *node != chunk)
        cw_chunk_remove(*node);
    cw_process.model.out_of_memory |= !node;
    chunk->gone = false;
    DL_APPEND2(cw_chunks, chunk, previous, next);
    cw_unlock();
}

void cw_chunk_adopt(uint64_t address)
{
    cw_lock();
    struct cw_chunk *chunk = cw_chunk_holding(address);
    const struct cw_block *block =
        cw_registry_at(&cw_process.model.registry, CW_SPACE_ADDRESS, address);
    if (chunk && block && chunk->block.address == address) {
        chunk->block.stack = block->stack;
        chunk->block.call = block->call;
        chunk->block.device = block->device;
        chunk->block.flags = block->flags;
    }
    cw_unlock();
}

static void clear_suspects(struct cw_chunk *chunk)
{
    if (chunk->previous_handed)
        DL_DELETE2(cw_handed_chunks, chunk, previous_handed, next_handed);
    chunk->previous_handed = NULL;
    chunk->suspects.count = 0;
    chunk->suspects.more = false;
}

void cw_chunk_remove(struct cw_chunk *chunk)
{
    if (chunk->gone)
        return;
    chunk->gone = true;
    tdelete(chunk, &tree, compare);
    memset(recent, 0, sizeof recent);
    DL_DELETE2(cw_chunks, chunk, previous, next);
    if (chunk->previous_handed)
        DL_DELETE2(cw_handed_chunks, chunk, previous_handed, next_handed);
    chunk->previous_handed = NULL;
    struct cw_block *block =
        cw_registry_at(&cw_process.model.registry, CW_SPACE_ADDRESS, chunk->block.address);
    if (block)
        block->flags &= (uint16_t)~CW_BLOCK_HELD_BACK;
}

void cw_chunk_dispose(struct cw_chunk *chunk)
{
    chunk->size = 0;
    if (!chunk->checks)
        free(chunk);
}

void cw_chunk_hand(struct cw_chunk *chunk, const struct cw_handed *handed)
{
    struct cw_suspects *suspects = &chunk->suspects;
    if (chunk->excused || !(chunk->before + chunk->after))
        return;
    chunk->unchecked++;
    struct cw_handed *place = suspects->list, *oldest = place;
    for (; place < suspects->list + suspects->count; place++) {
        if (place->kernel == handed->kernel && place->stack == handed->stack) {
            place->launch = handed->launch;
            return;
        }
        if (place->launch < oldest->launch)
            oldest = place;
    }
    suspects->more |= suspects->count == CW_HANDED_MAX;
    *(suspects->count == CW_HANDED_MAX ? oldest : &suspects->list[suspects->count++]) = *handed;
    if (!chunk->previous_handed)
        DL_APPEND2(cw_handed_chunks, chunk, previous_handed, next_handed);
}

void cw_chunk_clear_suspect(struct cw_chunk *chunk, uint64_t launch)
{
    struct cw_suspects *suspects = &chunk->suspects;
    for (unsigned i = 0; i < suspects->count; i++) {
        if (suspects->list[i].launch == launch)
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
