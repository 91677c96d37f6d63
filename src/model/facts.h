/* The parts that findings are made of. Each is a copy, so it lasts when the model has moved on. */
#pragma once

#include "model/region.h"
#include "model/totals.h"
#include <stddef.h>

enum {
    CW_CULPRITS_MAX = 6,
    CW_SUSPECTS_MAX = 6,
    CW_GIVEN_KEPT = 4, /* of the blocks that a launch's arguments point into */
    CW_LIBRARIES_NAMED = 3,
    CW_PINNING_NAMED = 3,
    CW_SITES_NAMED = 5
};

/* Which side of a call: a range is one that is neither read nor written. */
enum cw_side_role {
    CW_AS_RANGE,
    CW_AS_DESTINATION,
    CW_AS_SOURCE
};

struct cw_block_facts {
    uint64_t address, bytes, pitch;
    struct cw_extent extent; /* if it is shaped */
    uint32_t element_bytes, stack, free_stack;
    enum cw_call call, free_call;
    enum cw_memory kind;
    int device;
    bool known, shaped, freed;
    bool lost; /* it ended with its context */
};

struct cw_block;
/* For NULL, `known` is false. */
struct cw_block_facts cw_facts_of(const struct cw_block *block);

/* All but the number are 0 if the driver does not tell. */
struct cw_device_facts {
    int number;
    uint64_t available, total, in_blocks;
};

struct cw_cache_totals {
    enum cw_call framework;
    struct cw_tally tensors, segments;
    uint64_t free_bytes, largest_free;
};

/* The frameworks' caches on one device. Tensors are summed by line. */
struct cw_cache_facts {
    struct cw_cache_totals own, other; /* of the framework that found no room, and of another */
    struct cw_holding largest[CW_SITES_NAMED];
    /* Tensors in segments that are mostly free, with the free bytes that they hold on to. */
    struct cw_holding pinning[CW_PINNING_NAMED];
    uint64_t pinned_bytes[CW_PINNING_NAMED];
};

/* A buffer of the host's heap, or a mapping. */
struct cw_buffer_facts {
    uint64_t address, bytes;
    uint32_t stack, free_stack;
    bool freed, unmapped;
};

/* An unfinished copy or fill. */
struct cw_access_facts {
    struct cw_extent extent;
    uint64_t stream;
    uint32_t stack;
    enum cw_call call;
    bool writes;
};

enum cw_action {
    CW_READS,
    CW_WRITES,
    CW_UPDATES, /* atomically */
    CW_USES,    /* in a way that cannot be seen */
    CW_ALLOCATES,
    CW_FREES
};

/* One thread of a launch. */
struct cw_thread_facts {
    uint32_t index[3], block[3], block_size[3], grid_size[3];
    uint32_t shared_bytes;
    bool has_line; /* of the access */
    bool kernel_has_lines;
    bool is_unknown; /* so only the sizes count */
};

/* An access by a kernel, with the others like it at its line. */
struct cw_kernel_access {
    struct cw_thread_facts thread;
    enum cw_action action;
    uint32_t width;
    uint32_t argument; /* that its address comes from, counted from 1; or 0 */
    bool in_struct;
    uint32_t address_stack;     /* where its address is computed, if that is another line; or 0 */
    const char *variable;       /* or the symbol of the variable or array that it comes from */
    uint64_t first, end, count; /* of all those accesses; the count is 0 if it is not known */
    bool from_unwritten;        /* its address comes from bytes that nothing wrote */
    uint32_t unwritten_stack;   /* where those are read; or 0 */
};

/* One of two things that nothing orders. */
struct cw_race_side {
    enum cw_action action;
    enum cw_call call;
    uint32_t stack;
    const char *kernel; /* NULL for any other call */
    uint64_t stream;
    uint64_t first, end; /* the addresses that it was seen to reach */
};

/* The launches that may be at fault. */
struct cw_candidates {
    struct {
        const char *kernel;
        uint32_t stack;
    } list[CW_SUSPECTS_MAX];
    unsigned count;
    bool more;
};

static inline void cw_candidates_add(struct cw_candidates *candidates, const char *kernel,
                                     uint32_t stack)
{
    candidates->list[candidates->count].kernel = kernel;
    candidates->list[candidates->count++].stack = stack;
}

/* The changed bytes of one red zone, by their distance from the block: the nearest byte is at 0. */
struct cw_corruption {
    uint32_t nearest, reach;
    bool through; /* to the zone's far edge */
};

/* The calls that break one assertion of a scope, by the first few stacks. */
struct cw_offence {
    struct cw_tally total;
    size_t count;
    struct cw_culprit {
        uint32_t stack;
        enum cw_call call;
        struct cw_tally tally;
    } culprits[CW_CULPRITS_MAX];
};

enum cw_deed {
    CW_LEAKING,
    CW_COPYING,
    CW_ALLOCATING
};

/* Where a copy leaves an array. */
enum cw_edge {
    CW_LAST_BYTE,
    CW_RIGHT_EDGE,
    CW_BOTTOM_ROW,
    CW_LAST_SLICE
};

enum cw_launch_limit {
    CW_LIMIT_UNKNOWN,
    CW_LIMIT_NO_BLOCKS,
    CW_LIMIT_NO_THREADS,
    CW_LIMIT_DEVICE_THREADS,
    CW_LIMIT_KERNEL_THREADS,
    CW_LIMIT_BLOCK_DIMENSION,
    CW_LIMIT_GRID_DIMENSION,
    CW_LIMIT_SHARED_MEMORY,
    CW_LIMIT_CLUSTER,
    CW_LIMIT_RESIDENCY
};
