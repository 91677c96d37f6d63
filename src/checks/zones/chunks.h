/* A chunk is what the driver really gave for one of the program's blocks:
 *
 *     base   [ red zone | the block | red zone ]   base + size
 *
 * Chunks are under the model's lock, which these functions need unless they say otherwise. */
#pragma once

#include "device/contexts.h"

enum {
    CW_HANDED_MAX = 6,
    CW_WRITTEN_MAX = 8
};

/* The latest launch of one kernel, from one place, that was given the block. */
struct cw_handed {
    const struct cw_kernel *kernel;
    uint64_t launch; /* counted from 1 */
    uint32_t stack;
    enum cw_call call;
};

struct cw_suspects {
    struct cw_handed list[CW_HANDED_MAX];
    unsigned count;
    bool more; /* older ones have given way */
};

struct cw_interval {
    uint64_t first, end;
};

/* The bytes that may have been written, in order. Intervals merge when there are too many. */
struct cw_written {
    struct cw_interval list[CW_WRITTEN_MAX + 1];
    unsigned count;
    uint64_t pitch; /* the widest that rows were written at; the last one has padding too */
    uint64_t era;   /* it says anything only while this is the current one */
};

struct cw_chunk {
    uint64_t base, size;
    struct cw_block block;  /* a copy of the model's, which may forget a freed one */
    uint32_t before, after; /* the lengths of the zones */
    struct cw_station *station;

    struct cw_interval mapped; /* of a guarded block, whose chunk is a reservation */
    struct cw_pool *pool;
    bool in_use;     /* as its pool counts */
    CUevent event;   /* a pool block's paint, and later its free */
    CUstream stream; /* on which that was painted */
    uint64_t pitch;
    unsigned flags;   /* the allocating call's */
    unsigned imports; /* how often it is open, if it is another process's */
    bool guarded, shared, device_knows_it;

    struct cw_written written;
    struct cw_suspects suspects; /* since the last clean check */
    uint64_t born_at;            /* the number of launches before it */
    unsigned unchecked;          /* launches that were given it since the last check began */
    unsigned checks;             /* under way; the struct lasts until they end */
    unsigned checks_aside;       /* those on the station's stream; the memory must last as well */
    bool excused;                /* its zones are known to be damaged */
    bool spilled;                /* to a far edge, and by a kernel that was given the block */
    bool blamed;                 /* a finding explains damage that goes on into the next chunk */
    bool gone;

    struct cw_chunk *previous, *next;
    struct cw_chunk *previous_held, *next_held;
    struct cw_chunk *previous_handed, *next_handed;
};

extern struct cw_chunk *cw_chunks;
/* Those with suspects, the longest unchecked first. */
extern struct cw_chunk *cw_handed_chunks;

/* These three take the lock themselves. A new chunk is not in the table yet. */
struct cw_chunk *cw_chunk_new(enum cw_memory kind, uint64_t bytes, struct cw_station *station);
void cw_chunk_enter(struct cw_chunk *chunk);
/* Copies what the model knows of the new block at `address`. */
void cw_chunk_adopt(uint64_t address);

struct cw_chunk *cw_chunk_holding(uint64_t address);
/* Takes it out of the table, before the driver can give its address to another thread. */
void cw_chunk_remove(struct cw_chunk *chunk);
/* After cw_chunk_remove. The struct goes with its last check. */
void cw_chunk_dispose(struct cw_chunk *chunk);

void cw_chunk_hand(struct cw_chunk *chunk, const struct cw_handed *handed);
void cw_chunk_clear_suspect(struct cw_chunk *chunk, uint64_t launch);
void cw_chunk_excuse(struct cw_chunk *chunk);

static inline bool cw_chunk_is_pooled(const struct cw_chunk *chunk)
{
    return cw_block_is_pooled(&chunk->block);
}

static inline bool cw_chunk_is_on_host(const struct cw_chunk *chunk)
{
    return chunk->block.kind == CW_MEMORY_PINNED || chunk->block.kind == CW_MEMORY_MANAGED ||
           chunk->block.kind == CW_MEMORY_HOST_POOL;
}

/* Whether the driver, left alone, would know this address. */
static inline bool cw_chunk_owns(const struct cw_chunk *chunk, uint64_t address)
{
    return chunk->block.life != CW_FREED && address - chunk->block.address < chunk->block.bytes;
}
