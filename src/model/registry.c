#include "model/registry.h"

#include <search.h>
#include <stdlib.h>
#include <utlist.h>

/* Ranges that overlap compare equal, so one search finds the block around an address. */
static int compare_ranges(const void *left, const void *right)
{
    const struct cw_block *a = left, *b = right;
    if (a->address < b->address)
        return b->address - a->address < a->bytes ? 0 : -1;
    return a->address == b->address || a->address - b->address < b->bytes ? 0 : 1;
}

static struct cw_block *any_in(const struct cw_registry *registry, enum cw_space space,
                               uint64_t first, uint64_t bytes)
{
    struct cw_block range;
    range.address = first;
    range.bytes = bytes;
    struct cw_block **node = tfind(&range, &registry->by_range[space], compare_ranges);
    return node ? *node : NULL;
}

struct cw_block *cw_registry_at(const struct cw_registry *registry, enum cw_space space,
                                uint64_t key)
{
    struct cw_block *block;
    HASH_FIND(hh, registry->by_key[space], &key, sizeof key, block);
    return block;
}

struct cw_block *cw_registry_holding(const struct cw_registry *registry, enum cw_space space,
                                     uint64_t address)
{
    struct cw_block *block = cw_registry_at(registry, space, address);
    return block || space == CW_SPACE_HANDLE ? block : any_in(registry, space, address, 1);
}

struct cw_block *cw_registry_first_in(const struct cw_registry *registry, enum cw_space space,
                                      uint64_t first, uint64_t end)
{
    struct cw_block *best = NULL, *found;
    while (first < end && (found = any_in(registry, space, first, end - first))) {
        best = found;
        end = found->address;
    }
    return best;
}

struct cw_block *cw_registry_last_in(const struct cw_registry *registry, enum cw_space space,
                                     uint64_t first, uint64_t end)
{
    struct cw_block *best = NULL, *found;
    while (first < end && (found = any_in(registry, space, first, end - first))) {
        best = found;
        first = found->address + cw_at_least_one(found->bytes);
    }
    return best;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-core.NullDereference): the analyzer cannot
 * follow the lists inside uthash and utlist. */
static void unlink_freed(struct cw_registry *registry, struct cw_block *block)
{
    if (block->life != CW_FREED)
        return;
    DL_DELETE2(registry->freed, block, previous_freed, next_freed);
    registry->freed_count--;
}

void cw_registry_forget(struct cw_registry *registry, struct cw_block *block)
{
    enum cw_space space = cw_memory_space(block->kind);
    unlink_freed(registry, block);
    if (space != CW_SPACE_HANDLE)
        tdelete(block, &registry->by_range[space], compare_ranges);
    HASH_DEL(registry->by_key[space], block);
    free(block->shape);
    free(block);
}

/* CUDA hands a freed address out again at once, so this saves most of the work on both indexes. */
static struct cw_block *reuse(struct cw_registry *registry, struct cw_block *block)
{
    unlink_freed(registry, block);
    free(block->shape);
    *block = (struct cw_block){.address = block->address, .hh = block->hh};
    return block;
}

static struct cw_block *insert(struct cw_registry *registry, enum cw_space space, uint64_t address,
                               uint64_t bytes)
{
    struct cw_block *block = calloc(1, sizeof *block);
    if (!block)
        return NULL;
    block->address = address;
    block->bytes = bytes;
    while (space != CW_SPACE_HANDLE) {
        struct cw_block **node = tsearch(block, &registry->by_range[space], compare_ranges);
        if (!node) {
            free(block);
            return NULL;
        }
        if (*node == block)
            break;
        cw_registry_forget(registry, *node);
    }
    HASH_ADD(hh, registry->by_key[space], address, sizeof address, block);
    if (block->hh.tbl)
        return block;
    if (space != CW_SPACE_HANDLE)
        tdelete(block, &registry->by_range[space], compare_ranges);
    free(block);
    return NULL;
}

struct cw_block *cw_registry_add(struct cw_registry *registry, enum cw_memory kind,
                                 uint64_t address, uint64_t bytes)
{
    enum cw_space space = cw_memory_space(kind);
    struct cw_block *block = cw_registry_at(registry, space, address);
    if (block && (space == CW_SPACE_HANDLE || bytes <= block->bytes))
        block = reuse(registry, block);
    else
        block = insert(registry, space, address, bytes);
    if (block) {
        block->kind = (uint8_t)kind;
        block->bytes = bytes;
    }
    return block;
}

static void trim_freed(struct cw_registry *registry)
{
    while (registry->freed_count >= CW_FREED_KEPT)
        cw_registry_forget(registry, registry->freed);
}

void cw_registry_retire(struct cw_registry *registry, struct cw_block *block)
{
    if (block->life == CW_FREED)
        return;
    trim_freed(registry);
    block->life = CW_FREED;
    DL_APPEND2(registry->freed, block, previous_freed, next_freed);
    registry->freed_count++;
}

static struct cw_block *next_unfreed(struct cw_block *block)
{
    while (block && block->life == CW_FREED)
        block = block->hh.next;
    return block;
}

void cw_registry_each(struct cw_registry *registry, void (*visit)(struct cw_block *, void *),
                      void *data)
{
    for (int space = 0; space < CW_SPACE_COUNT; space++) {
        /* Retiring a block may push out a freed one, so `next` is never a freed one. */
        struct cw_block *next = next_unfreed(registry->by_key[space]);
        while (next) {
            struct cw_block *block = next;
            next = next_unfreed(block->hh.next);
            visit(block, data);
        }
    }
}

void cw_registry_clear(struct cw_registry *registry)
{
    for (int space = 0; space < CW_SPACE_COUNT; space++) {
        while (registry->by_key[space])
            cw_registry_forget(registry, registry->by_key[space]);
    }
}
/* NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-core.NullDereference) */
