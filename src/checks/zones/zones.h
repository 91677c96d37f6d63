/* Painting red zones, and checking them on the device's timeline. Call these with no lock held. */
#pragma once

#include "checks/zones/chunks.h"

/* The length of each zone of a block. It keeps the alignment that the driver would have given. */
static inline uint32_t cw_zone_for(uint64_t bytes)
{
    return bytes < CW_ZONE_MAX ? CW_ZONE_MAX / 4 : CW_ZONE_MAX;
}

/* For a chunk that is not in the table yet. `stream` is a pool block's, and otherwise NULL. */
void cw_zones_paint(struct cw_chunk *chunk, CUstream stream);
/* Gives the latest paint a moment to land, so that it cannot cover what a kernel is about to do. */
void cw_zones_await_paint(void);
/* Counts a block that has no zones, for the notice at the end. */
void cw_zones_go_without(void);

/* When the host has waited for the device: as many as the budget allows. */
void cw_zones_check_some(void);
/* At a free that has waited for the device. */
void cw_zones_check_now(struct cw_chunk *chunk);
/* At a free in stream order. */
void cw_zones_check_behind(struct cw_chunk *chunk, CUstream stream);
/* Right behind a launch that was given the block at `address`. */
void cw_zones_check_launch(uint64_t address, const struct cw_launch_ref *launch, CUstream stream);
/* Before a context or the process ends. It does not wait for the program's work. */
void cw_zones_check_all(struct cw_context *context);

void cw_zones_finish(void);
