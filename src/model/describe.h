/* The sentences about a block that many findings share. */
#pragma once

#include "model/finding.h"
#include "model/registry.h"
#include "model/words.h"

/* "The block: 25,600 bytes at 0x... on device 0, from cudaMallocPitch(100, 50)" with its stack,
 * and for a freed block where that happened. `title` replaces "The block" unless it is NULL. */
void cw_describe_block(struct cw_finding *finding, const char *title, const struct cw_block *block);

/* "the legacy default stream", "stream 0x..." */
struct cw_words cw_format_stream(uint64_t stream);
#define CW_STREAM(stream) (cw_format_stream(stream).text)

/* "51 rows of 100 bytes", "4 slices of 8 rows of 64 bytes" */
struct cw_words cw_format_extent(struct cw_extent extent);
#define CW_EXTENT(extent) (cw_format_extent(extent).text)
