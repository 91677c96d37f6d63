/* A chunk is what the driver really gave for one of the program's blocks:
 *
 *     base   [ red zone | the block | red zone ]   base + size
 *
 * A chunk hangs on its block in the registry, and is found through that. Chunks are under the
 * model's lock, which these functions need unless they say otherwise. */
#pragma once

#include "device/launches.h"
#include "device/mailbox.h"
#include "process/process.h"

enum {
    CW_WRITTEN_MAX = 8
};

/* For each kernel and place, the latest launch that was given the block. */
struct cw_suspects {
    struct cw_launch_ref list[CW_SUSPECTS_MAX];
    unsigned count;
    bool more; /* older ones have given way */
};

/* The bytes that may have been written, in order. Intervals merge when there are too many. */
struct cw_written {
    struct cw_interval list[CW_WRITTEN_MAX + 1];
    unsigned count;
    uint64_t pitch;      /* the widest that rows were written at; the last one has padding too */
    uint64_t generation; /* it says anything only while this is the current one */
};

enum cw_chunk_state {
    CW_CHUNK_IN_USE,
    CW_CHUNK_FREEING,
    CW_CHUNK_HELD /* in quarantine */
};

/* What every launch looks at comes first, in few cache lines. */
struct cw_chunk {
    uint64_t base, size;
    uint64_t address, bytes; /* the part that the program sees */
    struct cw_block *block;  /* NULL until the allocation has been applied */
    enum cw_memory kind;
    enum cw_chunk_state state;
    uint32_t before, after; /* the lengths of the zones */
    bool guarded, shared, device_knows_it;
    bool gone;                   /* the driver has it back */
    bool excused;                /* its zones are known to be damaged */
    unsigned unchecked;          /* launches that were given it since the last check began */
    struct cw_suspects suspects; /* since the last clean check */

    struct cw_context *context;

    struct cw_interval mapped; /* of a guarded block, whose chunk is a reservation */
    struct cw_pool *pool;
    bool in_use;     /* as its pool counts */
    CUevent event;   /* a pool block's paint, and later its free */
    CUstream stream; /* on which that was painted */
    uint64_t pitch;
    unsigned flags;   /* the allocating call's */
    unsigned imports; /* how often it is open, if it is another process's */

    struct cw_written written;
    /* How much of the block, from its start, uploads and fills have surely overwritten; and the
     * number of launches before the last of those. */
    uint64_t overwritten, overwritten_at;
    uint64_t born_at;      /* the number of launches before it */
    uint64_t freed_at;     /* and before its free */
    unsigned checks;       /* under way; the struct lasts until they end */
    unsigned checks_aside; /* those on cuwarden's own stream; the memory must last as well */
    bool spilled;          /* to a far edge, and by a kernel that was given the block */
    bool explained;        /* a finding gives the access that damaged its zones */
    bool blamed;           /* a finding explains damage that goes on into the next chunk */

    struct cw_chunk *previous, *next;
    struct cw_held_chunks *queue; /* of the quarantine, or NULL */
    uint64_t held_as;             /* its number among all that entered the quarantine */
    struct cw_chunk *previous_held, *next_held;
    struct cw_chunk *previous_suspected, *next_suspected;
};

extern struct cw_chunk *cw_chunks;
/* Those with suspects, the longest unchecked first. */
extern struct cw_chunk *cw_suspected_chunks;

/* This one takes the lock itself. The chunk is listed once the op that is given it is applied. */
struct cw_chunk *cw_chunk_new(enum cw_memory kind, uint64_t bytes, struct cw_context *context);
void cw_chunk_attach(struct cw_chunk *chunk, struct cw_block *block);

/* The block that holds the address, or whose chunk does. */
struct cw_block *cw_block_around(uint64_t address);
struct cw_chunk *cw_chunk_holding(uint64_t address);

/* Takes it off the lists, before the driver can give its address to another thread. */
void cw_chunk_remove(struct cw_chunk *chunk);
/* Undoes that, if the driver would not take it. */
void cw_chunk_restore(struct cw_chunk *chunk);
/* After cw_chunk_remove. The struct goes with its last check. */
void cw_chunk_dispose(struct cw_chunk *chunk);

void cw_chunk_add_suspect(struct cw_chunk *chunk, const struct cw_launch_ref *launch);
void cw_chunk_clear_suspect(struct cw_chunk *chunk, uint64_t launch);
void cw_chunk_excuse(struct cw_chunk *chunk);

static inline struct cw_chunk *cw_chunk_of(const struct cw_block *block)
{
    return block && block->chunk && !block->chunk->gone ? block->chunk : NULL;
}

static inline uint64_t cw_chunk_block_end(const struct cw_chunk *chunk)
{
    return chunk->address + chunk->bytes;
}

static inline bool cw_chunk_is_pooled(const struct cw_chunk *chunk)
{
    return chunk->kind == CW_MEMORY_POOL || chunk->kind == CW_MEMORY_HOST_POOL;
}

static inline bool cw_chunk_is_on_host(const struct cw_chunk *chunk)
{
    return chunk->kind == CW_MEMORY_PINNED || chunk->kind == CW_MEMORY_MANAGED ||
           chunk->kind == CW_MEMORY_HOST_POOL;
}

/* Whether the driver, left alone, would know this address. */
static inline bool cw_chunk_owns(const struct cw_chunk *chunk, uint64_t address)
{
    return chunk->state != CW_CHUNK_HELD && address - chunk->address < chunk->bytes;
}
