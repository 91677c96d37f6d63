/* The blocks of one process: live ones, and a bounded number of freed ones. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/calls.h"
#include "model/memory.h"
#include "model/radix_tree.h"
#include "model/region.h"
#include "model/table.h"

enum cw_life {
    CW_LIVE,
    CW_FREEING, /* a free has been sent to CUDA, which has not answered yet */
    CW_FREED
};

/* A point in a stream's work. A tick of 0 is before everything. */
struct cw_moment {
    uint64_t tick : 56;
    uint64_t lane : 8;
};

/* What the copies, or the fills, of a pitched block have covered so far. */
struct cw_coverage {
    bool wide;      /* something went further into a row than `width` */
    uint64_t width; /* the widest 1/4, 1/8 or 1/16 of a row that a call took, or 0 */
    uint64_t rows;  /* how many, from the first on, got that width */
    uint64_t reach; /* the furthest into a row that any went */
    uint32_t stack;
    enum cw_call call;
};

/* How a pitched block or an array is laid out. */
struct cw_shape {
    struct cw_extent extent;
    uint64_t pitch;
    uint32_t element_bytes; /* arrays only; 0 if the format has no plain elements */
    struct cw_coverage copies, fills;
};

enum cw_block_flag {
    CW_BLOCK_BLAMED = 1,        /* a finding already explains why it was not freed */
    CW_BLOCK_LOST = 2,          /* it ended with its context, and counts as leaked */
    CW_BLOCK_ON_HOST = 4,       /* a mapping, symbol or pool block that the CPU can use too */
    CW_BLOCK_FROM_GRAPH = 8,    /* an alloc node's, so its address has a new life at each launch */
    CW_BLOCK_IN_CACHE = 16,     /* a library's, which probably hands out parts of it */
    CW_BLOCK_FORGOTTEN = 32,    /* the registry has dropped it, and only its chunk still has it */
    CW_BLOCK_REACHABLE = 64,    /* at the exit, the program still has a pointer to it */
    CW_BLOCK_HAS_TENSORS = 128, /* a segment of a framework's cache */
    /* A tensor or segment of a graph's private pool. Each replay uses such memory afresh, so
     * neither the lives nor the bounds of its tensors say what is legal. */
    CW_BLOCK_GRAPH_POOL = 256,
    CW_BLOCK_USED = 512, /* under --kernels: a kernel, a copy, a fill or another process has it */
};

struct cw_interval {
    uint64_t first, end;
};

struct cw_chunk;
struct cw_site;

/* What a launch's argument needs comes first, in few cache lines. */
struct cw_block {
    uint64_t address; /* or the handle */
    uint64_t bytes;
    uint64_t serial; /* never reused, unlike the address */
    /* The padded allocation that it lies in, or NULL. The struct lasts while this is set. */
    struct cw_chunk *chunk;
    uint8_t kind;   /* enum cw_memory */
    uint8_t life;   /* enum cw_life */
    int16_t device; /* -1 if it is on none */
    uint16_t flags;
    uint16_t call, free_call; /* enum cw_call */
    uint16_t framework;       /* for a segment, the `call` of its tensors */
    uint32_t stack, free_stack;
    uint32_t rounding;      /* the bytes that a cache has added behind a tensor */
    struct cw_shape *shape; /* NULL for linear blocks; freed with the block */
    uint64_t lanes;         /* a bit for each lane that has had a pending access to it */
    uint64_t context;       /* the context that takes the block along when it ends, or 0 */
    uint64_t parent;        /* the handle that it hangs on: a mapping's memory, a level's mipmap */
    uint64_t stream;        /* on which a pool block or a tensor was allocated; may be 0 */
    struct cw_moment born;  /* and when; once a stream has freed the block, when that was */
    struct cw_site *site;
    uint32_t references, dependents;
    struct cw_block *previous_freed, *next_freed;
    UT_hash_handle hh;
};

enum {
    CW_FREED_KEPT = 16384,
    CW_RECENT_PIECES = 4096
};

/* All zero is an empty registry. */
struct cw_registry {
    struct cw_block *by_key[CW_SPACE_COUNT];
    struct cw_radix_tree *by_range[CW_SPACE_HANDLE];
    struct cw_block *freed; /* oldest first */
    size_t freed_count;
    _Atomic uint64_t lowest, highest; /* of all the addresses that blocks have ever had */
    uint64_t changes; /* how often a block of the address space, or its chunk, has come or gone */
    /* By a hash of their address. Between two tensors the CPU's caches go cold, and each step
     * through a tree or a chain then waits for memory. */
    struct cw_block *recent_pieces[CW_RECENT_PIECES];
};

/* A new live block, or NULL if memory ran out. Whatever it overlaps in its space is forgotten. */
struct cw_block *cw_registry_add(struct cw_registry *registry, enum cw_memory kind,
                                 uint64_t address, uint64_t bytes);

/* Marks a block as freed and keeps it, until CW_FREED_KEPT later ones or a new owner push it out.
 */
void cw_registry_retire(struct cw_registry *registry, struct cw_block *block);
void cw_registry_forget(struct cw_registry *registry, struct cw_block *block);
/* The block's chunk has gone back to the driver. */
void cw_registry_drop_chunk(struct cw_registry *registry, struct cw_block *block);
void cw_registry_clear(struct cw_registry *registry);

/* These find freed blocks too. */
struct cw_block *cw_registry_at(const struct cw_registry *registry, enum cw_space space,
                                uint64_t key);
struct cw_block *cw_registry_holding(const struct cw_registry *registry, enum cw_space space,
                                     uint64_t address);

/* The piece or tensor, live or freed, that an address in the live block `whole` is to be checked
 * against. NULL if there is none, or `whole` is NULL. */
struct cw_block *cw_registry_piece(const struct cw_registry *registry, const struct cw_block *whole,
                                   uint64_t address);

/* The block whose start is nearest on that side, whether or not it holds the address. */
struct cw_block *cw_registry_at_or_below(const struct cw_registry *registry, enum cw_space space,
                                         uint64_t address);
struct cw_block *cw_registry_at_or_above(const struct cw_registry *registry, enum cw_space space,
                                         uint64_t address);
/* The lowest and the highest block with a byte from `first` up to `end`. */
struct cw_block *cw_registry_first_in(const struct cw_registry *registry, enum cw_space space,
                                      uint64_t first, uint64_t end);
struct cw_block *cw_registry_last_in(const struct cw_registry *registry, enum cw_space space,
                                     uint64_t first, uint64_t end);

/* Visits every block that is not freed. The visitor may retire or forget the one it is given. */
void cw_registry_each(struct cw_registry *registry, void (*visit)(struct cw_block *, void *),
                      void *data);

/* No block, and no padding around one, has ever been outside. This one needs no lock. */
static inline struct cw_interval cw_registry_surroundings(const struct cw_registry *registry)
{
    const uint64_t padding = 1 << 30, lowest = registry->lowest;
    return (struct cw_interval){lowest > padding ? lowest - padding : 0,
                                registry->highest + padding};
}

static inline bool cw_block_is_pooled(const struct cw_block *block)
{
    return block->kind == CW_MEMORY_POOL || block->kind == CW_MEMORY_HOST_POOL;
}

static inline bool cw_host_can_reach(const struct cw_block *block)
{
    enum cw_account account = cw_memory_account(block->kind);
    return account == CW_ACCOUNT_PINNED || account == CW_ACCOUNT_MANAGED ||
           block->flags & CW_BLOCK_ON_HOST;
}

static inline uint64_t cw_block_end(const struct cw_block *block)
{
    return block->address + block->bytes;
}
