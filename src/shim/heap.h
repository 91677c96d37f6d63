/* Between libcuwarden-heap.so, which follows the host's heap from the start of the process, and
 * the strict checks in the core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum cw_heap_state {
    CW_HEAP_LIVE,
    CW_HEAP_FREED,
    CW_HEAP_UNMAPPED
};

struct cw_heap_block {
    uint64_t address, bytes;
    enum cw_heap_state state;
    void *allocator, *freer; /* return addresses, or NULL */
};

/* Called before the memory goes. */
typedef void cw_heap_listener(uint64_t first, uint64_t bytes, bool unmaps);

struct cw_heap {
    /* The file that malloc comes from, if that is not the C library: only munmap is followed. */
    const char *other_allocator;
    /* Whether the bytes from `first` up to `end` are certain to leave their buffer, or to lie in
     * one that is gone. */
    bool (*find_misuse)(uint64_t first, uint64_t end, struct cw_heap_block *block);
    /* From now on, tell of each munmap, and of the free of the buffer that this range stands for.
     */
    void (*watch)(uint64_t first, uint64_t end, cw_heap_listener *listener);
};

__attribute__((visibility("default"))) const struct cw_heap *cuwarden_heap(void);
