/* The calling thread's native frames, for a fraction of what unwinding them costs.
 *
 * A stack is unwound once, and the words that hold its return addresses are noted. A later call
 * from the same depth that finds all of those unchanged has the same frames. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CW_FRAMES_MAX = 64,
    CW_ADDRESS_BITS = 47 /* Linux maps nothing higher unless it is asked to */
};

struct cw_addresses {
    uint64_t hash;          /* of the addresses */
    _Atomic uint32_t stack; /* for the caller: their id once it is known, and 0 after an unload */
    _Atomic uint32_t generation;
    uint32_t count;
    uint32_t inherited; /* the first frames, which a search has matched before it gets here */
    struct cw_return {
        uint64_t address : CW_ADDRESS_BITS;
        /* In words, from the one that holds the previous address, or from the anchor. */
        uint64_t distance : 64 - CW_ADDRESS_BITS;
    } returns[];
};

union cw_frames_buffer {
    struct cw_addresses frames;
    char room[sizeof(struct cw_addresses) + CW_FRAMES_MAX * sizeof(struct cw_return)];
};

/* The frames above `anchor`, which is the caller's frame address. They end at the first frame of
 * Python's interpreter if `to_interpreter` is set. The result is in `buffer` if it cannot be kept.
 * Call it with no lock held. */
struct cw_addresses *cw_unwind(const uint64_t *anchor, bool to_interpreter,
                               union cw_frames_buffer *buffer);
/* A library has been unloaded, and another may now take its addresses. */
void cw_unwind_forget(void);
/* Warms up the unwinder, which opens a pipe on its first use. */
void cw_unwind_start(void);

/* Whether the thread is in a signal handler that has interrupted a library whose name starts so. */
bool cw_has_interrupted(const char *library);
