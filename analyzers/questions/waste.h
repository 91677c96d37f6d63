/* Watches one process for work that it could have saved. advice.h turns that into words.
 *
 * What kernels do is not seen, so any launch counts as reading and writing every block. */
#pragma once

#include "analyzers/read/replay.h"
#include "model/registry.h"

enum cw_waste {
    CW_PAGEABLE_ASYNC,
    CW_SMALL_COPIES,
    CW_ALLOCATION_CHURN,
    CW_OVERWRITTEN_UPLOAD,
    CW_UNUSED_BLOCK,
    CW_REPEATED_UPLOAD,
    CW_ROUND_TRIP,
    CW_WASTE_COUNT
};

struct cw_waste_tally {
    const char *call;
    uint64_t count, bytes;
    uint64_t nanoseconds; /* that the calls took, less any wait for kernels */
};

/* What one stack does. */
struct cw_habits {
    uint32_t stack;
    struct cw_waste_tally tallies[CW_WASTE_COUNT];
    uint64_t blocks, most_blocks, bytes, most_bytes; /* live, now and at most */
};

enum {
    CW_WASTE_THREADS = 16
};

/* Small copies that follow each other with no kernel between. */
struct cw_run {
    struct cw_traced_move first;
    uint64_t count, bytes, nanoseconds, last_address, last_end;
};

struct cw_waste_watch {
    struct cw_replayed_process *process;
    bool kernels_run;   /* false on the stand-in, whose downloads prove nothing about kernels */
    GHashTable *habits; /* by stack */

    /* waste_blocks.c */
    struct cw_registry registry;
    struct cw_live_block *recent; /* the last one touched */
    uint32_t finished_kernels;    /* launched before the last wait for the whole device */

    /* waste_copies.c */
    struct cw_run runs[CW_WASTE_THREADS];
    struct cw_payload *payloads;
    uint64_t pinned_bytes, pinned_nanoseconds; /* of large pinned copies whose time is known */
};

struct cw_habits *cw_habits_of(struct cw_waste_watch *watch, uint32_t stack);
void cw_waste_add(struct cw_waste_watch *watch, enum cw_waste waste, uint32_t stack,
                  struct cw_waste_tally more);

/* The nanoseconds that the program would win by not making a copy. */
uint64_t cw_move_cost(const struct cw_traced_move *move);

void cw_watch_blocks(struct cw_waste_watch *watch, const struct cw_replay_step *step);
void cw_watch_copies(struct cw_waste_watch *watch, const struct cw_replay_step *step);

/* `kernels` is the number that the process launched in all, or NULL if that is not known. */
void cw_finish_blocks(struct cw_waste_watch *watch, const uint64_t *kernels);
void cw_finish_copies(struct cw_waste_watch *watch);

/* Bytes a nanosecond: a PCIe 4 link's, for where the trace has measured nothing. */
enum {
    CW_PINNED_RATE = 25,
    CW_PAGEABLE_RATE = 10
};
