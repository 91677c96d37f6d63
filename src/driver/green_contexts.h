/* A green context is a share of a primary context's multiprocessors, with a handle and streams of
 * its own. Memory and modules stay the primary context's, so cuwarden takes the two for one. */
#pragma once

#include <cuda.h>
#include <stdint.h>

/* Returns the primary context, or 0. */
uint64_t cw_green_context_made(CUgreenCtx green, CUdevice device);
/* -1 if it is not known. */
CUdevice cw_green_context_device(CUgreenCtx green);
/* The driver may then give its handle to any other context. */
void cw_green_context_ended(CUgreenCtx green);

/* For a green context's handle that of its primary context, and any other as it is. */
uint64_t cw_context_behind(uint64_t handle);
