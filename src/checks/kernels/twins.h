/* Each kernel's checked twin: a module of its own, compiled at the kernel's first launch in a
 * context. Call these with no lock held. */
#pragma once

#include "checks/kernels/coverage.h"
#include "device/contexts.h"
#include "device/kernels.h"
#include "ptx/ptx.h"
#include "ptx/twin_abi.h"

enum {
    CW_MIRRORED = 7, /* attributes that a program can set */
    CW_WORDS_LEARNT = 512
};

/* What has been seen of one word of the parameters of a kernel without a twin. */
enum cw_word_trait {
    CW_WORD_WRITTEN = 1, /* it was the first to be given a new block */
    CW_WORD_STRAY = 2    /* it has pointed to memory that was not live, so it may be unused */
};

enum cw_attempt {
    CW_UNTRIED,
    CW_UNDER_WAY,
    CW_TRIED /* or no longer worth a wait */
};

struct cw_build {
    CUmodule module;
    CUfunction function;
    uint32_t mark; /* behind the upload of its variables' addresses */
    atomic_uint attributes_seen;
    atomic_int attributes[CW_MIRRORED];
};

/* Never freed. There is one for a kernel that cannot be checked, too. */
struct cw_twin {
    const struct cw_kernel *kernel;
    struct cw_context *context;
    CUfunction original;
    CUmodule home;
    uint64_t home_context; /* another than its own, for a graph's node on another device */
    const struct cw_ptx_twin *facts; /* NULL if it has no twin */
    atomic_bool retired;             /* its module or its context has ended */
    bool communicates;
    bool signals; /* it may order itself against other kernels through memory */
    struct cw_unchecked unchecked;

    /* One has a tight cap on its registers. The second is made only for a launch that needs it. */
    _Atomic(struct cw_build *) builds[2];
    _Atomic(enum cw_attempt) attempts[2];
    bool first_is_capped;
    _Atomic uint64_t last_choice; /* a hash of a launch's shape, and in two bits the build for it */

    struct cw_bounds *variables;
    bool has_aligned_variables;
    /* For each pointer, each variable, and at cw_loaded_place for all other pointers. */
    uint8_t *actions; /* a bit for each cw_action of its sites */
    uint64_t *biases; /* how far from the pointer the block was that it last reached, and rightly */
    atomic_uint deep_launches, suspicions;
    atomic_bool tolerant;           /* it has rightly reached memory that is in no block */
    uint8_t words[CW_WORDS_LEARNT]; /* under the model's lock */
    struct cw_twin *next;
};

struct cw_grid {
    uint32_t grid[3], block[3], shared_bytes;
};

extern _Atomic(struct cw_twin *) cw_twins;

void cw_twins_start(void);
/* `handle` is a function or a kernel of the current context. NULL if the driver does not know it.
 * `shape` is that of the launch that it is wanted for, or NULL. */
struct cw_twin *cw_twin_of(CUfunction handle, const struct cw_grid *shape);
/* The function to launch in the original's place, or NULL. */
CUfunction cw_twin_function(struct cw_twin *twin, const struct cw_grid *shape);
/* The stack of the launch, with the site's place in the kernel on top. */
uint32_t cw_site_stack(const struct cw_ptx_site *site, uint32_t launch);
/* Compilers give a merged access the line of just one part. 0 if this says nothing new. */
uint32_t cw_site_address_stack(const struct cw_ptx_site *site);

void cw_twins_retire_module(CUmodule module);
void cw_twins_retire_context(const struct cw_context *context);

static inline enum cw_action cw_site_action(const struct cw_ptx_site *site)
{
    return site->action == CW_PTX_READ    ? CW_READS
           : site->action == CW_PTX_WRITE ? CW_WRITES
                                          : CW_UPDATES;
}

static inline unsigned cw_loaded_place(const struct cw_ptx_twin *facts)
{
    return facts->pointer_count + facts->variable_count;
}

/* Its place among a run's origins, or -1 if it is no access to global memory. */
static inline int cw_site_origin(const struct cw_ptx_twin *facts, const struct cw_ptx_site *site)
{
    if (site->action > CW_PTX_ATOMIC)
        return -1;
    if (site->origin == CW_FROM_UNKNOWN)
        return (int)cw_loaded_place(facts);
    if (site->origin == CW_FROM_VARIABLE)
        return (int)(facts->pointer_count + site->index);
    return site->origin == CW_FROM_POINTER ? (int)site->index : -1;
}
