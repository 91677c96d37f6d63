/* What the heap preload tells the core. */
#pragma once

#include "shim/heap.h"

/* The malloc that is in use, unless that is the C library's. */
extern void *cw_heap_other_malloc;

const struct cw_heap *cw_heap_queries(void);
void cw_heap_tell(uint64_t first, uint64_t bytes, bool unmaps);
void cw_heap_unmapping(uint64_t first, uint64_t bytes, void *caller);

struct cw_segment {
    uintptr_t first, bytes;
};

/* The loaded part of a library that holds it. */
struct cw_segment cw_heap_segment_of(const void *function);
bool cw_heap_is_in_libc(const void *function);
/* Whether it is only the entry through which a position-dependent program calls a library. */
bool cw_heap_is_stub(const void *function);
