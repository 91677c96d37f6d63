/* The ops that the hooks of several families build. */
#pragma once

#include "hooks/hook.h"

#define CW_ADDRESS(pointer) ((uint64_t)(pointer))

/* The new block's address or handle will be at `out`. */
void cw_allocates(struct cw_step *step, enum cw_memory kind, const void *out, uint64_t bytes);
/* The same, for a block that ends with the current context. */
void cw_allocates_in_context(struct cw_step *step, enum cw_memory kind, const void *out,
                             uint64_t bytes);
/* `also` has the CW_KIND_BITs of other kinds that the call can free. */
void cw_frees(struct cw_op *op, enum cw_memory kind, uint32_t also, uint64_t address);
/* The same, for a call that first waits for the device. */
void cw_frees_and_waits(struct cw_op *op, enum cw_memory kind, uint32_t also, uint64_t address);
void cw_frees_children(struct cw_op *op, uint64_t parent);
void cw_uses(struct cw_op *op, uint64_t address, uint64_t bytes);
void cw_needs(struct cw_op *op, enum cw_memory kind, uint64_t handle);
void cw_on_stream(struct cw_op *op, const void *stream);
void cw_orders(struct cw_op *op, enum cw_ordering what, uint64_t event, enum cw_work work);
/* For the items of a batch or a graph: gives the first that races with another its conflict. */
void cw_find_conflict(struct cw_step *steps, size_t count);

static inline struct cw_extent cw_linear(uint64_t bytes)
{
    return (struct cw_extent){bytes, 1, 1};
}

static inline struct cw_region cw_at(enum cw_place place, uint64_t address)
{
    return (struct cw_region){.place = place, .address = address};
}

void cw_copies(struct cw_op *op, struct cw_region to, struct cw_region from,
               struct cw_extent extent);
/* Sets the place of each side that is a plain pointer. */
void cw_with_kind(struct cw_op *op, enum cudaMemcpyKind kind);
void cw_copies_3d(struct cw_op *op, const CUDA_MEMCPY3D *copy);
void cw_fills(struct cw_op *op, uint64_t address, uint64_t value, uint64_t count, unsigned size);
void cw_fills_2d(struct cw_op *op, uint64_t address, uint64_t pitch, uint64_t value, uint64_t width,
                 uint64_t height, unsigned size);
