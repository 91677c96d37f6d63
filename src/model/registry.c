#include "model/registry.h"

#include <assert.h>
#include <stdlib.h>
#include <utlist.h>

static_assert(offsetof(struct cw_block, address) == 0, "a pointer to a key is one to its block");

static size_t piece_slot(uint64_t address)
{
    return (address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % CW_RECENT_PIECES;
}

struct cw_block *cw_registry_at_or_below(const struct cw_registry *registry, enum cw_space space,
                                         uint64_t address)
{
    struct cw_block *recent =
        space == CW_SPACE_PIECE ? registry->recent_pieces[piece_slot(address)] : NULL;
    if (recent && recent->address == address)
        return recent;
    return (struct cw_block *)cw_radix_at_or_below(registry->by_range[space], address);
}

struct cw_block *cw_registry_at_or_above(const struct cw_registry *registry, enum cw_space space,
                                         uint64_t address)
{
    return (struct cw_block *)cw_radix_at_or_above(registry->by_range[space], address);
}

/* An empty block still takes up its address. */
static bool holds(const struct cw_block *block, uint64_t address)
{
    return address - block->address < cw_at_least_one(block->bytes);
}

struct cw_block *cw_registry_at(const struct cw_registry *registry, enum cw_space space,
                                uint64_t key)
{
    struct cw_block *block;
    if (space == CW_SPACE_PIECE) {
        block = cw_registry_at_or_below(registry, space, key);
        return block && block->address == key ? block : NULL;
    }
    HASH_FIND(hh, registry->by_key[space], &key, sizeof key, block);
    return block;
}

struct cw_block *cw_registry_holding(const struct cw_registry *registry, enum cw_space space,
                                     uint64_t address)
{
    if (space == CW_SPACE_HANDLE)
        return cw_registry_at(registry, space, address);
    struct cw_block *block = cw_registry_at_or_below(registry, space, address);
    return block && holds(block, address) ? block : NULL;
}

struct cw_block *cw_registry_piece(const struct cw_registry *registry, const struct cw_block *whole,
                                   uint64_t address)
{
    if (!whole || whole->life == CW_FREED || whole->flags & CW_BLOCK_GRAPH_POOL)
        return NULL;
    struct cw_block *piece = cw_registry_holding(registry, CW_SPACE_PIECE, address);
    return piece && piece->serial > whole->serial ? piece : NULL;
}

struct cw_block *cw_registry_first_in(const struct cw_registry *registry, enum cw_space space,
                                      uint64_t first, uint64_t end)
{
    if (first >= end)
        return NULL;
    struct cw_block *block = cw_registry_holding(registry, space, first);
    if (!block)
        block = cw_registry_at_or_above(registry, space, first);
    return block && block->address < end ? block : NULL;
}

struct cw_block *cw_registry_last_in(const struct cw_registry *registry, enum cw_space space,
                                     uint64_t first, uint64_t end)
{
    struct cw_block *block = first < end ? cw_registry_at_or_below(registry, space, end - 1) : NULL;
    return block && (block->address >= first || holds(block, first)) ? block : NULL;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-core.NullDereference): the analyzer cannot
 * follow the lists inside uthash and utlist. */
static void unlink_freed(struct cw_registry *registry, struct cw_block *block)
{
    if (block->life != CW_FREED || block->chunk)
        return;
    DL_DELETE2(registry->freed, block, previous_freed, next_freed);
    registry->freed_count--;
}

static void destroy(struct cw_block *block)
{
    free(block->shape);
    free(block);
}

void cw_registry_forget(struct cw_registry *registry, struct cw_block *block)
{
    enum cw_space space = cw_memory_space(block->kind);
    registry->changes += space == CW_SPACE_ADDRESS;
    unlink_freed(registry, block);
    if (space == CW_SPACE_PIECE && registry->recent_pieces[piece_slot(block->address)] == block)
        registry->recent_pieces[piece_slot(block->address)] = NULL;
    if (space != CW_SPACE_HANDLE)
        cw_radix_remove(&registry->by_range[space], block->address);
    HASH_DEL(registry->by_key[space], block);
    if (block->chunk)
        block->flags |= CW_BLOCK_FORGOTTEN;
    else
        destroy(block);
}

/* CUDA hands a freed address out again at once, so this saves most of the work on both indexes. */
static struct cw_block *reuse(struct cw_registry *registry, struct cw_block *block)
{
    unlink_freed(registry, block);
    free(block->shape);
    *block = (struct cw_block){.address = block->address, .hh = block->hh};
    return block;
}

static void forget_overlapping(struct cw_registry *registry, enum cw_space space, uint64_t address,
                               uint64_t bytes)
{
    uint64_t last;
    if (__builtin_add_overflow(address, cw_at_least_one(bytes) - 1, &last))
        last = UINT64_MAX;
    struct cw_block *block;
    while ((block = cw_registry_at_or_below(registry, space, last)) &&
           (block->address >= address || holds(block, address)))
        cw_registry_forget(registry, block);
}

static struct cw_block *insert(struct cw_registry *registry, enum cw_space space, uint64_t address,
                               uint64_t bytes)
{
    struct cw_block *block = calloc(1, sizeof *block);
    if (!block)
        return NULL;
    block->address = address;
    if (space != CW_SPACE_HANDLE)
        forget_overlapping(registry, space, address, bytes);
    HASH_ADD(hh, registry->by_key[space], address, sizeof address, block);
    if (block->hh.tbl &&
        (space == CW_SPACE_HANDLE || cw_radix_insert(&registry->by_range[space], &block->address)))
        return block;
    if (block->hh.tbl)
        HASH_DEL(registry->by_key[space], block);
    free(block);
    return NULL;
}

struct cw_block *cw_registry_add(struct cw_registry *registry, enum cw_memory kind,
                                 uint64_t address, uint64_t bytes)
{
    enum cw_space space = cw_memory_space(kind);
    struct cw_block *block = cw_registry_at(registry, space, address);
    registry->changes += space == CW_SPACE_ADDRESS;
    if (block && !block->chunk) {
        uint64_t old_bytes = cw_at_least_one(block->bytes);
        if (space != CW_SPACE_HANDLE && bytes > old_bytes && address + old_bytes > address)
            forget_overlapping(registry, space, address + old_bytes, bytes - old_bytes);
        block = reuse(registry, block);
    } else {
        block = insert(registry, space, address, bytes);
    }
    if (block) {
        block->kind = (uint8_t)kind;
        block->bytes = bytes;
    }
    if (space == CW_SPACE_PIECE)
        registry->recent_pieces[piece_slot(address)] = block;
    if (space == CW_SPACE_ADDRESS && (!registry->highest || address < registry->lowest))
        registry->lowest = address;
    if (space == CW_SPACE_ADDRESS && address + bytes > registry->highest)
        registry->highest = address + bytes;
    return block;
}

static void list_as_freed(struct cw_registry *registry, struct cw_block *block)
{
    while (registry->freed_count >= CW_FREED_KEPT)
        cw_registry_forget(registry, registry->freed);
    DL_APPEND2(registry->freed, block, previous_freed, next_freed);
    registry->freed_count++;
}

void cw_registry_retire(struct cw_registry *registry, struct cw_block *block)
{
    if (block->life != CW_FREED && !block->chunk)
        list_as_freed(registry, block);
    block->life = CW_FREED;
}

void cw_registry_drop_chunk(struct cw_registry *registry, struct cw_block *block)
{
    block->chunk = NULL;
    if (block->flags & CW_BLOCK_FORGOTTEN)
        destroy(block);
    else if (block->life == CW_FREED)
        list_as_freed(registry, block);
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
