/* The one table of the program's contexts. An entry is never freed, so it can be read with no lock;
 * a later context may take it over. */
#pragma once

#include <stdatomic.h>

#include "driver/driver.h"
#include "driver/queries.h"

/* Freed chunks that are held back, the oldest first. */
struct cw_held_chunks {
    struct cw_chunk *oldest;
    unsigned count;
};

struct cw_context {
    _Atomic uint64_t handle; /* 0 if the entry is vacant */
    int device;
    bool primary; /* such a context keeps its handle when it ends */
    atomic_bool alive;

    /* A green context is a share of a primary context's multiprocessors. Memory and modules stay
     * the primary one's, so its entry only leads there, and is never `alive`. */
    _Atomic(CUgreenCtx) green;
    _Atomic uint64_t share_of;

    /* See mailbox.h. */
    _Atomic int mailbox_state;
    struct cw_mailbox *mailbox;
    CUdeviceptr mailbox_on_device;
    size_t readback_count;
    CUstream stream;          /* cuwarden's own, which never waits for the program's work */
    CUstream releases;        /* one that does, to give back pool blocks */
    CUevent behind_launch;    /* the one whose mark is postponed */
    _Atomic uint32_t painted; /* the mark behind the latest red zones */

    struct cw_held_chunks held;     /* those that can leave only after a wait for this context */
    struct cw_checks *checks;       /* of red zones */
    struct cw_device_clock *clock;  /* for times on the device */
    struct cw_workspace *workspace; /* for twins of kernels */
    struct cw_context *next;
};

extern _Atomic(struct cw_context *) cw_contexts;

/* Call all of these with no lock held. */

/* NULL if it is not in the table. */
struct cw_context *cw_context_of(uint64_t handle);
/* For a green context's handle that of its primary context, and any other as it is. */
uint64_t cw_context_behind(uint64_t handle);
/* The handle behind the calling thread's, or 0. */
uint64_t cw_current_context(void);
/* The calling thread's, which is added if need be. NULL if it has none. */
struct cw_context *cw_context_current(void);
/* 0 stands for the current context. CW_NO_DEVICE if it cannot be told. */
int cw_context_device(uint64_t handle);
void cw_context_ended(uint64_t handle);

void cw_context_note_primary(uint64_t handle, int device);
uint64_t cw_primary_context(int device);
void cw_context_note_green(CUgreenCtx green, int device);
struct cw_context *cw_context_of_green(CUgreenCtx green);

struct cw_stream_facts cw_describe_stream(uint64_t stream);

/* cuwarden's own calls go between these two: in the given context, and unseen by stream captures.
 * NULL stays in the current context. */
struct cw_saved_context {
    CUstreamCaptureMode mode;
    bool pushed;
};
struct cw_saved_context cw_context_enter(const struct cw_context *context);
void cw_context_leave(struct cw_saved_context saved);

/* The status that the program's next call there would get from a fault, or 0. It does not wait. */
CUresult cw_context_fault(const struct cw_context *context);

/* Waits for the context as a free does. False if it cannot, as during a capture. */
bool cw_context_wait(const struct cw_context *context);
/* A capture is counted, and about to begin: gives a wait that was first the time to start. */
void cw_contexts_let_waits_start(void);
