/* What cuwarden knows of one process's memory, and the rules over it. No CUDA, I/O, lock or global.
 *
 * An op is checked before its call, checked again if that left a doubt or CUDA refused it, and
 * then applied. */
#pragma once

#include "model/op.h"
#include "model/order.h"
#include "model/sites.h"
#include "model/totals.h"
#include "model/transfer.h"

/* A copy or fill that the host does not know to be finished. */
struct cw_access {
    struct cw_span span;
    struct cw_moment moment;
    uint64_t stream;
    uint64_t last_serial; /* so a tensor with a higher one came later */
    uint32_t stack;
    uint16_t call;
    bool writes, in_graph;
    bool on_host; /* its block is memory that the CPU can use too */
    bool held;    /* it came behind a kernel or a wait that had not finished */
};

enum {
    CW_ACCESS_SETS = 256,
    CW_ACCESS_WAYS = 16,
    CW_RECENT_SITES = 4096
};

/* Blocks share sets by serial, and old accesses give way, so this never grows. */
struct cw_access_set {
    uint64_t blocks[CW_ACCESS_WAYS];
    struct cw_access accesses[CW_ACCESS_WAYS];
};

/* What applying an op does besides the op's own effect. */
struct cw_observer {
    void (*found)(void *data, const struct cw_finding *finding);
    void (*ended)(void *data, const struct cw_block *block, bool leaked);
    void *data;
};

/* All zero is a process that has done nothing. */
struct cw_model {
    struct cw_registry registry;
    struct cw_order order;
    struct cw_site *sites;
    struct cw_site *caches; /* each is the sum of one cache's sites */
    struct cw_totals totals;
    struct cw_progress progress;
    uint64_t last_serial;
    uint64_t views;         /* live blocks that end with their parent */
    uint64_t lost_devices;  /* a bit for each whose context a fault has killed, until its reset */
    bool allocation_failed; /* and none has succeeded since, so null pointers are its doing */
    bool null_explained;    /* a finding has told why an allocation left its pointer null */
    bool fault_explained;   /* CUDA has accepted a stray op, which may well kill the context */
    bool out_of_memory;     /* the model itself ran out, and has missed a block */
    struct cw_access_set pending[CW_ACCESS_SETS];
    /* In each lane, the last unfinished write to host memory that `pending` had no room for. */
    uint64_t forgotten_writes[CW_LANES];
    /* By stack. A loop meets its stacks in the order of their ids, so it reads this in order. */
    struct cw_site *recent_sites[CW_RECENT_SITES];
};

struct cw_question {
    struct cw_side *side;
    uint64_t address;
    bool thorough; /* CW_DISOWNED is not enough */
};

enum cw_verdict cw_model_check(struct cw_model *model, struct cw_op *op, struct cw_finding *finding,
                               struct cw_question *question);

/* Before a free is sent to CUDA, which may hand the address to another thread at once. */
void cw_model_mark_free(struct cw_model *model, struct cw_op *op);

/* What an op came to, for the trace. */
struct cw_effect {
    uint64_t block;       /* the serial of the block that began or ended */
    struct cw_site *site; /* of the block that began */
    struct cw_block *begun;
    struct cw_transfer move;
};

/* `began` is the order's tick from before the call. */
void cw_model_apply(struct cw_model *model, struct cw_op *op, uint64_t began,
                    const struct cw_observer *observer, struct cw_effect *effect);
/* More kernels, at the point of the last ones. */
void cw_model_count_kernels(struct cw_model *model, uint64_t count);

/* A finding explains the block's fate, so that it is no leak as well. */
void cw_blame(struct cw_block *block);

/* Whether it would be reported as a lost block if the process ended now. */
bool cw_block_is_leaking(const struct cw_block *block);
/* The program still points to such a block. */
void cw_block_reached(struct cw_block *block);
/* The segments under these bytes belong to a graph's private pool. */
void cw_model_mark_graph_pool(struct cw_model *model, uint64_t address, uint64_t bytes);
/* Ties a graph's node to the blocks that it touches now. */
void cw_model_pin(struct cw_model *model, struct cw_op *op);

/* Whether nothing, in this process or another, puts `earlier` before the lane's latest op. */
bool cw_model_is_unordered(const struct cw_model *model, struct cw_moment earlier, int lane);
/* The next such copy or fill in `block`, from `*way` on, which starts at 0. */
const struct cw_access *cw_model_next_unordered(const struct cw_model *model,
                                                const struct cw_block *block, int lane, int *way);

/* Whether an unfinished copy or fill may write a byte of `span`, which lies in `block`. */
bool cw_model_may_write(const struct cw_model *model, const struct cw_block *block,
                        const struct cw_span *span);

/* A device that is not known stands for all. */
static inline uint64_t cw_device_bits(int device)
{
    return device < 0 ? UINT64_MAX : UINT64_C(1) << device % 64;
}

static inline bool cw_model_is_lost(const struct cw_model *model, int device)
{
    return model->lost_devices & cw_device_bits(device);
}

/* What can only be judged at the end, other than by site. */
void cw_model_finish(struct cw_model *model, const struct cw_observer *observer);
void cw_model_clear(struct cw_model *model);
