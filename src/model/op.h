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
    CW_OP_RESET,
    CW_OP_LAUNCH, /* of a kernel or a graph */
    CW_OP_ORDER,  /* orders streams, events and the host, and touches no memory */
    CW_OP_KIND_COUNT
};

#define CW_OP_BIT(kind) (1U << CW_OP_##kind)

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

enum cw_verdict {
    CW_CLEAN,
    CW_ASK,     /* fill in the whereabouts that the cw_question names, and check again */
    CW_SUSPECT, /* `finding` is likely, but only CUDA's answer can tell: check again then */
    CW_GUILTY,
    CW_EXCUSED /* wrong, but it follows from an earlier finding */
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

struct cw_chunk;
struct cw_graph;
struct cw_kernel;
struct cw_op;
struct cw_run;
struct cw_twin;

struct cw_alloc_op {
    struct cw_extent extent; /* of a pitched block or an array */
    struct cw_extent limit;  /* the largest array that the device allows, after a refusal */
    uint64_t pitch, parent;
    struct cw_chunk *chunk; /* what the driver really gave, if a checker padded the request */
    uint32_t flags;         /* the call's own, for the trace */
    uint32_t element_bytes;
    uint32_t rounding;    /* of a tensor */
    uint16_t block_flags; /* enum cw_block_flag */
    bool shaped;          /* stated in rows and slices */
    bool retains;         /* if the block exists, this takes one more reference to it */
};

struct cw_free_op {
    uint64_t marked; /* the serial of the block that was marked before the call */
    uint32_t kinds;  /* those that this call can free, as CW_KIND_BITs */
    bool range;      /* it frees every block within `bytes` */
    bool children;   /* it frees every block whose parent is `address` */
    bool pool_block; /* the marked block is a pool's */
};

/* A copy, a fill or a use. The last two have no source. */
struct cw_move_op {
    struct cw_side to, from;
    struct cw_extent extent;
    /* In a batch or a graph: a bit for each earlier item that nothing orders it against, and the
     * one of those that it races with. */
    uint64_t unordered;
    const struct cw_op *conflict;
    int32_t value;
    bool shaped;            /* stated in rows and slices */
    bool wide_value;        /* an int, of which only the lowest byte is used */
    bool width_in_elements; /* of the array that takes part, if one does */
    bool kind_stated;       /* the program chose the direction, by an argument or the call's name */
    bool among_kernels;     /* which could order it against its conflict */
    bool always_waits;      /* SYNC_MEMOPS is set on its memory or its context */
    bool reads_in_call;     /* it is done with its source when the call returns */
    bool stray;             /* a finding says that it reaches memory that is not its own */
};

/* A word of a kernel's argument that could be an address. */
struct cw_pointer {
    uint64_t address;
    uint32_t argument; /* counted from 0 */
    uint16_t word;     /* its place among all the parameters' bytes, divided by 8 */
    bool in_struct;
    bool deep; /* far into a struct, where unused members hold whatever was on the stack */
};

/* One kernel with its arguments. */
struct cw_kernel_call {
    const struct cw_kernel *kernel; /* NULL for a disabled node of a graph */
    struct cw_pointer *pointers;
    unsigned pointer_count;
    /* Under --kernels. A graph's node has only the run. A launch has the twin, and a run if that
     * has a checked form. */
    struct cw_twin *twin;
    struct cw_run *run;
    bool sees_freed; /* a twin will report any use of a freed block, with the line */
};

/* `address` is the executable graph, if it is one that is launched. */
struct cw_launch_op {
    uint64_t count;    /* of kernels, and of nodes that could do as much as one */
    uint64_t function; /* the handle that a single kernel was launched by, or 0 */
    uint32_t grid[3], block[3], cluster[3], shared_bytes;
    bool cooperative;
    bool starts_early; /* it may start before the kernel ahead of it in its stream has ended */
    bool reaches_host; /* an argument points to memory that the CPU can use too */
    /* Listed only if a checker subscribes to launches. */
    struct cw_kernel_call *calls;
    size_t call_count;
    void **values, **extra; /* of a single kernel, as cuLaunchKernel takes them */
    struct cw_graph *graph;
    uint64_t first_number, last_number; /* of those calls in the table of launches */
};

/* The blocks of a grid, or the threads of a block. */
static inline uint64_t cw_volume(const uint32_t size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

enum cw_ordering {
    CW_RECORD,       /* the event stands for the stream's work; with no stream, for all work */
    CW_AWAIT,        /* the stream, or with none every stream, waits for the event */
    CW_SEEN_DONE,    /* the host finds the stream, or else the event, or else all work, finished */
    CW_SHARE_EVENT,  /* another process can record it and wait for it */
    CW_DROP_EVENT,   /* these three take effect before their call: see cw_op_applies_first */
    CW_CLOSE_STREAM, /* the stream is at `address` */
    CW_CALLBACK,     /* sets `moment` */
    CW_CALLBACK_STARTED
};

enum cw_work {
    CW_PLAIN_WORK,
    CW_SIGNAL,     /* the host or a kernel could poll for it */
    CW_OPAQUE_WORK /* it could both signal and wait */
};

/* `address` is the event. A value in memory and an executable graph serve as events too. */
struct cw_order_op {
    enum cw_ordering what;
    enum cw_work work;
    struct cw_moment moment;
};

/* What it means if CUDA refuses the call. */
struct cw_refusal {
    const char *status_name;
    const char *hint;       /* what CUDA's status usually means */
    enum cw_mistake defect; /* one that only the hook can see, such as an unknown kind */
    bool is_finding;        /* though the op's kind changes no memory */
    bool may_be_probe;      /* programs try the call to see whether it works */
};

struct cw_op {
    enum cw_op_kind kind;
    enum cw_call call;
    enum cw_outcome outcome;
    uint32_t stack, range;
    uint32_t item; /* its place in a batch or a graph, counted from 1 */
    int device;
    int lane; /* the stream's; good only under the lock that the op is applied under */
    uint64_t context, stream;
    bool async, in_graph;
    bool captured;  /* it goes into a graph, and does not run now */
    bool joins_all; /* it is ordered against everything on the devices */
    bool excused;   /* a fault has killed its context, so CUDA's answer says nothing about it */

    /* What it is about: a block, a handle or an event. */
    enum cw_memory memory;
    uint64_t address, bytes;
    /* A handle that must be alive. */
    struct {
        enum cw_memory kind;
        uint64_t handle;
    } needed;
    struct cw_refusal refusal;

    union {
        struct cw_alloc_op alloc;
        struct cw_free_op free;
        struct cw_move_op move;
        struct cw_launch_op launch;
        struct cw_order_op order;
    };
};

static inline bool cw_op_is_move(const struct cw_op *op)
{
    return op->kind == CW_OP_COPY || op->kind == CW_OP_FILL || op->kind == CW_OP_USE;
}

/* Whether the host may have waited for the device in it. */
static inline bool cw_op_waits(const struct cw_op *op)
{
    return op->kind == CW_OP_WAIT || (op->kind == CW_OP_COPY && !op->async);
}

/* The address or handle that it is about; for a copy, the destination. */
static inline uint64_t cw_op_subject(const struct cw_op *op)
{
    return op->address || !cw_op_is_move(op) ? op->address : op->move.to.region.address;
}

/* Kernel launches and orderings are too many to trace. A graph's launch is traced. */
static inline bool cw_op_is_traced(const struct cw_op *op)
{
    return op->kind == CW_OP_LAUNCH ? op->memory == CW_MEMORY_GRAPH_EXEC
                                    : op->kind != CW_OP_ORDER && op->kind != CW_OP_NONE;
}

/* Once CUDA has destroyed a handle, another thread may be given it; and a callback may start before
 * the call that adds it returns. */
static inline bool cw_op_applies_first(const struct cw_op *op)
{
    return op->kind == CW_OP_ORDER && op->order.what >= CW_DROP_EVENT;
}
