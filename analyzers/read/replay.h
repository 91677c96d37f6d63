/* Rebuilds each process from its events: its stacks, ranges, live blocks and totals. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "analyzers/read/event.h"
#include "analyzers/read/filter.h"
#include "model/calls.h"
#include "model/totals.h"

/* What is kept of a process after its replay. */
struct cw_traced_process {
    int pid;
    char *host, *command;
    bool ended; /* its end marker is in the trace */
    bool late;  /* the session started after it, so its first calls are not */
    uint64_t lost_events;
    uint64_t nanoseconds;    /* from its first event to its last */
    struct cw_totals totals; /* of its events; `copies_in_caches` is not known */
    GPtrArray *journal;      /* the lines of its journal that the trace carries */

    /* NULL unless they were asked for, and the filter takes the process. */
    json_t *memory, *lanes;
};

struct cw_range {
    char *name; /* valid UTF-8 */
    unsigned depth;
    bool selected;
};

struct cw_live_block {
    uint64_t serial, address, bytes;
    uint64_t born; /* nanoseconds into the process */
    const char *call;
    uint32_t stack;
    enum cw_memory kind;
    int device;
    bool selected; /* by the filter's device and range */
    void *usage;   /* the advice's notes on it; freed with the block */
};

/* A copy or fill that CUDA accepted, kept until its device time and payload have had time to come.
 */
struct cw_traced_move {
    uint64_t bytes, to, from, stream, start, duration;
    const char *call;
    uint32_t sequence, stack, thread, kernels;
    int16_t device;
    uint8_t direction; /* enum cw_direction; CW_FILLED for a fill */
    uint8_t host;      /* enum cw_side_kind of the host's side; CW_SIDE_DEVICE if there is none */
    bool blocks;       /* the call lasted as long as the transfer */
    bool waited;       /* the call may have spent time waiting for kernels or earlier copies */
    bool selected;
};

enum {
    CW_FILLED = CW_DIRECTION_COUNT
};

struct cw_replayed_process {
    struct cw_traced_process *record;
    const struct cw_trace_filter *filter;
    uint64_t began; /* on the clock of its events */
    int64_t clock_offset;
    uint64_t now;       /* nanoseconds into the process; it never goes back */
    GHashTable *blocks; /* struct cw_live_block by serial */
    struct cw_call_sites *sites;

    /* The replay's own. */
    void *observer_state;
    GHashTable *ranges;
    struct cw_traced_move *moves;
    uint32_t sequence, awaited_kernels;
    uint64_t pending_bytes; /* enqueued since the last wait, as bytes over the bus */
};

/* An event, and what it meant. */
struct cw_replay_step {
    const struct cw_trace_event *event;
    bool selected;                     /* by the filter */
    struct cw_live_block *block;       /* the one that an alloc begins or a free ends, or NULL */
    const struct cw_traced_move *move; /* of a copy, fill, device time or payload, or NULL */
};

/* `begin` returns the observer's state for one process, which `end` frees. */
struct cw_replay_observer {
    void *(*begin)(struct cw_replayed_process *process, void *data);
    void (*step)(void *state, const struct cw_replay_step *step);
    void (*end)(void *state);
    void *data;
};

/* The processes of one trace. */
struct cw_replay {
    const struct cw_trace_filter *filter;
    struct cw_replay_observer observer;
    GPtrArray *records; /* gets a struct cw_traced_process for each process */
    struct cw_symbols *symbols;
    uint64_t newer_version; /* set if that is what stopped the replay */

    GHashTable *processes; /* by pid */
    struct cw_replayed_process *current;
};

/* Takes any event, however wrong. False if the trace cannot be read any further. */
bool cw_replay_event(struct cw_replay *replay, struct cw_trace_event *event);
void cw_replay_finish(struct cw_replay *replay);

const struct cw_range *cw_process_range(const struct cw_replayed_process *process, uint64_t id);

/* Nanoseconds into the process, of a time on the clock of its events. */
static inline uint64_t cw_process_time(const struct cw_replayed_process *process, uint64_t time)
{
    return time > process->began ? time - process->began : 0;
}

static inline bool cw_filter_takes_time(const struct cw_trace_filter *filter, uint64_t time)
{
    return time >= filter->from && (!filter->until || time <= filter->until);
}
