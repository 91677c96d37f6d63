/* Pairs of work that nothing orders and that may touch the same bytes. Which bytes a twin touched
 * is known only when it has run, so a pair waits until then. */
#pragma once

#include "checks/kernels/runs.h"

/* All that a kernel could rightly reach through one origin. */
struct cw_use {
    uint64_t first, bytes;
    uint64_t pointer;
    uint32_t origin;
    uint8_t actions; /* a bit for each cw_action */
    bool of_tensor;
    bool blind;  /* the kernel has no PTX */
    bool loaded; /* through pointers from memory, so it could be anywhere */
};

/* A kernel's use of one origin; or one side of a copy, a fill, an allocation or a free. */
struct cw_party {
    struct cw_run *run; /* may be NULL for a blind use, which leaves no records */
    struct cw_use use;  /* all zero if it is no kernel's */
    struct cw_span span;
    struct cw_race_side side;
    struct cw_moment moment;
};

struct cw_conflict {
    struct cw_party first, second;
    struct cw_block_facts block; /* unknown if only footprints can tell */
    uint64_t last_serial;        /* then: of the latest block that the first party could reach */
    uint32_t range;
    bool may_be_ordered; /* by flags in memory */
    bool reused;         /* the first had an earlier tensor at this address */
    bool in_graph;
    struct cw_turns *turns; /* once it is queued: how often its two places have been compared */
    struct cw_conflict *prev, *next;
};

/* These five with the lock held. */
struct cw_use cw_use_of(const struct cw_run *run, unsigned origin);
struct cw_party cw_party_of(struct cw_run *run, struct cw_use use,
                            const struct cw_launch_ref *launch);
/* By what is known before they run. */
bool cw_may_conflict(const struct cw_conflict *conflict);
/* Queues a copy of it. */
void cw_conflict_add(const struct cw_conflict *conflict);
/* Its records are about to be cleared for the next launch of its graph. What the graph's own nodes
 * do to each other is the same at each launch, unless one of them has changed. */
void cw_conflicts_forget(const struct cw_slab *slab, bool has_changed);

/* With no lock held. Judges those whose kernels have run. */
void cw_conflicts_judge(void);

/* Most such pairs turn out to be apart, so they must not crowd the others out. */
static inline bool cw_is_unlikely(const struct cw_conflict *conflict)
{
    return conflict->first.use.loaded || conflict->second.use.loaded;
}

static inline struct cw_span cw_span_of(uint64_t first, uint64_t bytes)
{
    return (struct cw_span){first, first + bytes, bytes, bytes, {bytes, 1, 1}};
}
