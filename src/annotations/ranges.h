/* Named stretches of the program's time: NVTX's ranges, and scopes. A range's id stands for its
 * name and the ranges around it. They work before CUDA starts. Call these with no lock held. */
#pragma once

#include <stdint.h>

#include "process/process.h"

enum {
    CW_RANGES_MAX = 1 << 16,
    CW_RANGE_NAME_MAX = 256
};

/* Each domain nests by itself. Both return the range's depth in it, from 0; or -1 if it has none.
 */
int cw_range_push(const void *domain, const char *name);
int cw_range_pop(const void *domain);

/* These may overlap, and end on any thread; they label the calls of the thread that started them.
 * A handle is never 0. */
uint64_t cw_range_start(const char *name);
void cw_range_end(uint64_t handle);

uint32_t cw_range_innermost(void);

static inline uint32_t cw_current_range(void)
{
    return cw_thread.range ? cw_range_innermost() : 0;
}

/* These two need no lock, and may be called under any. */
const char *cw_range_name(uint32_t id);
uint32_t cw_range_parent(uint32_t id);
/* "outer > inner", which lasts. NULL if memory ran out. */
const char *cw_range_path(uint32_t id);
