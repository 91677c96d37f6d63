/* An operation: what a CUDA call does to memory, with nothing of CUDA left in it. */
#pragma once

#include "model/finding.h"
#include "model/memory.h"
#include "model/region.h"
#include "model/registry.h"

enum cw_op_kind {
    CW_OP_NONE,
    CW_OP_ALLOC,
    CW_OP_FREE,
    CW_OP_COPY,
    CW_OP_FILL,
    CW_OP_USE, /* needs a range to be valid, and neither reads nor writes it */
    CW_OP_QUERY,
    CW_OP_WAIT,
    CW_OP_RESET
};

/* CUDA's answer, in the classes that the rules tell apart. */
enum cw_outcome {
    CW_PENDING,
    CW_ACCEPTED,
    CW_BAD_ARGUMENT,
    CW_OUT_OF_MEMORY,
    CW_REFUSED, /* for a reason other than its arguments */
    CW_UNLOADING,
    CW_CONTEXT_LOST
};

/* What the driver and the kernel say of an address that the registry cannot vouch for. */
enum cw_whereabouts {
    CW_UNASKED,
    CW_NO_ANSWER,
    CW_DRIVER_DEVICE,
    CW_DRIVER_MANAGED,
    CW_DRIVER_PINNED,
    CW_DISOWNED,       /* not the driver's; the next three say more, at a higher price */
    CW_HOST_MEMORY,    /* readable, and the program's own */
    CW_DRIVER_SURPLUS, /* readable, but in a chunk that the driver carves pinned blocks from */
    CW_NOWHERE
};

enum {
    CW_STREAM_NONE,
    CW_STREAM_LEGACY,
    CW_STREAM_PER_THREAD
};

enum {
    CW_NO_DEVICE = -1,
    CW_NO_LANE = -1
};

struct cw_side {
    struct cw_region region;
    bool x_in_elements;     /* of its array */
    bool wraps;             /* an array addressed as one run of bytes, row after row */
    bool pitch_in_elements; /* of the array on the other side, if there is one */
    enum cw_whereabouts whereabouts;
    int device;
    uint64_t expected_block; /* a graph's node: the serial of the block it was built on */
    const char *symbol_name;
    uint64_t symbol; /* a symbol's device address, once the runtime has looked it up */
};

#define CW_KIND_BIT(kind) (1U << CW_MEMORY_##kind)

struct cw_op {
    enum cw_op_kind kind;
    enum cw_call call;
    uint32_t stack, range;
    uint64_t context, stream;
    int device;
    const char *status_name;
    enum cw_outcome outcome;
    int lane; /* the stream's, set before the op is applied */
    bool async, in_graph;
    bool captured; /* it goes into a graph, and does not run now */
    bool shaped;   /* stated in rows and slices */

    /* Allocations, frees and queries. */
    uint64_t address, bytes, pitch, parent;
    struct cw_extent limit; /* the largest array that the device allows, after a refusal */
    uint64_t freeing;       /* the serial of the block that was marked before the call */
    enum cw_memory memory;
    uint32_t flags; /* the call's own, for the trace */
    uint32_t element_bytes;
    uint32_t frees;       /* the kinds that this call can free, as CW_KIND_BITs */
    uint16_t block_flags; /* enum cw_block_flag */
    bool retains;         /* if the block exists, this takes one more reference to it */
    bool frees_range;     /* every block within `bytes` */
    bool frees_children;  /* every block whose parent is `address` */
    bool freeing_pool_block;

    /* Copies, fills and uses; the last two have no source. Allocations have an extent too. */
    struct cw_side to, from;
    struct cw_extent extent;
    int32_t value;
    bool wide_value;        /* an int, of which only the lowest byte is used */
    bool width_in_elements; /* of the array that takes part, if one does */
    bool kind_stated;       /* the program chose the direction, by an argument or the call's name */
    bool joins_all;         /* it is ordered against everything on the devices */

    /* Parts of a batch or a graph. */
    const struct cw_op *rival; /* an earlier part that races with it */
    uint32_t item;             /* counted from 1 */
    bool among_kernels;        /* which could order it against its rival */

    /* What a refusal means. */
    bool must_succeed;  /* it is a finding, though the op's kind changes no memory */
    bool stray;         /* a finding says that it reaches memory that is not its own */
    bool may_be_probe;  /* programs try the call to see whether it works */
    const char *defect; /* a mistake that only the hook can see, such as an unknown kind */
    const char *hint;   /* what CUDA's status usually means */
    enum cw_rule defect_rule;

    /* A handle that must be alive, and its kind. */
    enum cw_memory needed_kind;
    uint64_t needed;
};
