/* The heap's blocks, by address. No lock is needed: an entry belongs to its block's place in
 * memory, which the allocator gives to one thread at a time. */
#pragma once

#include <stddef.h>

#include "shim/heap.h"

enum cw_shadow_flag {
    CW_SHADOW_FREED = 1,
    CW_SHADOW_WATCHED = 2
};

struct cw_shadow_block {
    uint64_t address, bytes;
    unsigned flags;
    void *allocator, *freer; /* not kept for the smallest blocks */
};

/* Adds a block, or changes the one that has this address and size. False if memory ran out. */
bool cw_shadow_put(const struct cw_shadow_block *block);
void cw_shadow_remove(const struct cw_shadow_block *block);
bool cw_shadow_at(uint64_t address, struct cw_shadow_block *block);
/* The block that holds `address`, or that ends less than `margin` bytes before it. */
bool cw_shadow_around(uint64_t address, uint64_t margin, struct cw_shadow_block *block);
