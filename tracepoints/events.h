/* The trace format, version 1: what each event holds. The provider writes these structs, and the
 * replay reads them back. docs/trace-format.md describes the same for people. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/calls.h"
#include "model/memory.h"
#include "model/region.h"
#include "model/stack.h"
#include "model/transfer.h"

enum {
    CW_TRACE_VERSION = 1
};

#define CW_ROLES(X)                                                                      \
    X(CALL, "call") /* the call itself: exactly one for each call */                     \
    X(PART, "part") /* a further effect of the same call, such as the rest of a batch */ \
    X(NODE, "node") /* a node of the graph that the thread's last call launched */

enum cw_role {
#define CW_ROLE(name, id) CW_ROLE_##name,
    CW_ROLES(CW_ROLE)
#undef CW_ROLE
};

/* The start of every event that stands for a call. */
struct cw_event_call {
    enum cw_call call;
    enum cw_role role;
    uint32_t status;          /* CUDA's; a call with any other than 0 changed nothing */
    uint32_t thread;          /* the kernel's thread id */
    uint32_t stack, range;    /* ids, or 0 */
    uint32_t kernels;         /* the process's launches so far, modulo 2^32 */
    uint64_t start, duration; /* nanoseconds on CLOCK_MONOTONIC; a part or node lasts 0 */
    uint64_t stream;          /* 0 if the call has none, 1 legacy default, 2 per-thread default */
};

struct cw_event_alloc {
    uint64_t block; /* the serial of the block that begins, or 0 if none does */
    uint64_t address, bytes;
    enum cw_memory kind;
    int device;
    uint32_t flags;
    bool shaped; /* written as alloc_3d, which has the next two fields as well */
    struct cw_extent extent;
    uint64_t pitch;
};

struct cw_event_free {
    uint64_t block; /* the serial of the block that ends, or 0; a refused free may end one too */
    uint64_t address;
    bool leaked;    /* the program never freed it: a reset or the end of its context did */
    bool of_tensor; /* so it may go into a `tensors` event instead */
};

enum {
    CW_TENSORS_PER_EVENT = 256
};

/* A training step makes and drops tensors by the thousand, so those of one thread share an event.
 */
struct cw_event_tensors {
    struct cw_event_call call; /* of all; its `start` is the first one's, and its `stack` 0 */
    enum cw_memory kind;       /* this, the device and the stream are of those that begin */
    int device;
    uint64_t block; /* the serial of the first that begins; the others follow on */
    size_t count, begun;
    /* For each change: nanoseconds since `start`; its stack; and 0 if a tensor begins, or else how
     * far the serial of the one that ends lies below that of the next to begin. */
    uint32_t times[CW_TENSORS_PER_EVENT], stacks[CW_TENSORS_PER_EVENT], ages[CW_TENSORS_PER_EVENT];
    uint64_t addresses[CW_TENSORS_PER_EVENT], sizes[CW_TENSORS_PER_EVENT]; /* of those that begin */
};

/* A call that is neither of the above: a query, a prefetch, a graph launch, a wait, a reset. */
struct cw_event_other {
    uint64_t address, bytes;
};

/* Every event starts with `pid` and `sequence`, which counts a process's events from 1, modulo
 * 2^32, so that a gap is noticed. Callers take turns: no two of these functions may run at once. */
struct cw_tracer {
    bool (*enabled)(void);
    uint32_t (*last_sequence)(void);

    /* `begin` is a process's first event, and comes again with its live blocks, as parts, for a
     * session that starts later. Modules, stacks and ranges come once, before their first use. */
    void (*begin)(const char *command);
    void (*module)(const struct cw_module *module);
    void (*stack)(uint32_t id, const struct cw_stack *stack);
    void (*range)(uint32_t id, uint32_t parent, const char *name);

    void (*alloc)(const struct cw_event_call *call, const struct cw_event_alloc *alloc);
    void (*free)(const struct cw_event_call *call, const struct cw_event_free *freed);
    void (*copy)(const struct cw_event_call *call, const struct cw_transfer *copy);
    void (*fill)(const struct cw_event_call *call, const struct cw_transfer *fill);
    void (*use)(const struct cw_event_call *call, const struct cw_event_other *use);
    void (*query)(const struct cw_event_call *call, const struct cw_event_other *query);
    void (*wait)(const struct cw_event_call *call, const struct cw_event_other *wait);
    void (*reset)(const struct cw_event_call *call, const struct cw_event_other *reset);
    /* `alloc` and `free` hold tensors back until any other event, or this. */
    void (*flush)(void);

    /* One pass through a range, written when it ends. */
    void (*range_span)(uint32_t range, uint32_t thread, uint64_t start, uint64_t duration);
    /* When the copy or fill with the sequence number `of` ran on the device. */
    void (*device_time)(uint32_t of, uint64_t start, uint64_t duration);
    /* The XXH3 hash of the host's side of the copy `of`. */
    void (*payload)(uint32_t of, uint64_t hash);

    void (*finding)(const char *rule, const char *severity, const char *call, const char *message);
    /* A line of the process's journal, so that a trace alone gives the whole report. */
    void (*journal)(const char *line);
    /* The process's last event; without it the process did not reach its exit. */
    void (*end)(void);

    /* These only hold LTTng's locks across a fork. CUDA does not work in the child of a process
     * that has started it, so a child has nothing to trace and must not. */
    void (*before_fork)(void);
    void (*after_fork)(void);
    /* The thread will never return to the event that it may be writing; LTTng must not wait. */
    void (*abandon_event)(void);
    bool (*owns_descriptor)(int descriptor);
};

/* The one export of libcuwarden-trace.so. */
__attribute__((visibility("default"))) const struct cw_tracer *cuwarden_tracer(void);
