/* A run is one kernel with its arguments, launched by itself or as a node of a graph: what each of
 * its pointers meant then, and where its twin leaves its records. Call these with no lock held,
 * except where it says otherwise. */
#pragma once

#include "checks/kernels/sampling.h"
#include "checks/kernels/workspace.h"
#include "device/launches.h"

/* One of the twin's pointers or variables, or all the pointers that it loads from memory. Without a
 * twin, an argument that points into a block. */
struct cw_origin_facts {
    uint64_t pointer;
    struct cw_block_facts block; /* the tensor or the block that it points into, if that is known */
    uint64_t serial;
    uint32_t rounding; /* the bytes behind a tensor that are no other's */
    uint32_t argument; /* counted from 1; 0 for a variable */
    uint8_t actions;   /* a bit for each cw_action */
    bool in_struct;
    bool untouched;     /* nothing could have written its block when the run was made */
    bool of_alloc_node; /* its graph makes the block anew at each launch */
    bool loaded;        /* it has no one pointer or block */
    bool bounded;       /* the twin compares with the block's bounds */
};

struct cw_run {
    uint32_t id;
    unsigned references; /* under the model's lock */
    struct cw_twin *twin;
    struct cw_grid shape;
    bool in_graph;

    /* Of its latest launch. The number is 0 until that is sent to CUDA. */
    struct cw_launch_ref launch;
    uint32_t range;
    uint64_t last_serial;
    /* Its first launch since the host last waited for it. A graph's miss may be from any since. */
    uint64_t oldest_launch;

    /* Set once its twin is to run. */
    CUfunction function;
    struct cw_slab *slab;
    uint64_t position;
    uint32_t sampled_blocks;
    uint32_t carried_mark;
    void **values; /* for the launch, with the twin's parameter last */

    UT_hash_handle hh;
    unsigned origin_count;
    struct cw_origin_facts origins[];
};

/* For a kernel that has a twin, or a graph's node. With one reference; NULL if memory ran out. */
struct cw_run *cw_run_new(struct cw_twin *twin, const struct cw_grid *shape,
                          const struct cw_kernel_call *call, void **values, void **extra);
/* For a kernel that has no checked form, with the lock held. It is good only until that is
 * released, and cannot be held. */
struct cw_run *cw_run_infer(struct cw_twin *twin, const struct cw_kernel_call *call, bool is_node);

struct cw_arming {
    struct cw_slab *slab;
    uint64_t position;
    bool with_table;
    struct cw_sampling sampling;
    uint32_t mark; /* of the launch before it, for the twin to write; or 0 */
};

/* Whether its twin will look any address up. */
bool cw_run_needs_table(const struct cw_run *run);
/* Makes `values` for the twin, which last as long as the program's own. */
bool cw_run_arm(struct cw_run *run, CUfunction function, void **values, void **extra,
                const struct cw_arming *arming);
/* After the launch, or after CUDA has refused the twin. */
void cw_run_disarm(struct cw_run *run, bool taken);

/* These three with the lock held. */
struct cw_run *cw_run_find(uint32_t id);
struct cw_run *cw_run_hold(struct cw_run *run);
void cw_run_release(struct cw_run *run);

static inline bool cw_origin_may_race(const struct cw_origin_facts *origin)
{
    return origin->block.known || origin->loaded;
}

static inline bool cw_run_has_run(const struct cw_run *run)
{
    return run->launch.number && cw_launch_has_run(run->launch.number);
}
