#include "checks/kernels/sampling.h"

enum {
    SPARSE_ACCESSES = 32,
    SPARSE_ACCESSES_IN_LOOPS = 8, /* where each round would wait for its sample */
    DENSE_BLOCKS = 4,
    DENSE_ACCESSES = 64,
    /* A missing wait mostly shows in a twin's first launches. */
    WIDE_LAUNCHES = 4,
    DEEP_LAUNCHES = 16,
    DEEP_ACCESSES = 16384,
    WIDE_ACCESSES = 1 << 21, /* of all warps, whose samples take turns */
    WARP = 32
};

struct cw_sampling cw_usual_sampling(bool has_several_streams)
{
    return has_several_streams ? (struct cw_sampling){DENSE_BLOCKS, DENSE_ACCESSES, DENSE_ACCESSES}
                               : (struct cw_sampling){1, SPARSE_ACCESSES, SPARSE_ACCESSES_IN_LOOPS};
}

/* A loop over the grid ends in whichever block the count leaves it, and may take many rounds. */
struct cw_sampling cw_sampling_of_launch(struct cw_twin *twin, const struct cw_grid *shape,
                                         bool has_several_streams)
{
    struct cw_sampling sampling = cw_usual_sampling(has_several_streams);
    if (!has_several_streams || !twin->facts->has_loops || twin->deep_launches >= DEEP_LAUNCHES)
        return sampling;
    uint64_t blocks = cw_at_least_one(cw_volume(shape->grid));
    uint64_t warps_in_block = cw_at_least_one((cw_volume(shape->block) + WARP - 1) / WARP);
    uint64_t share = WIDE_ACCESSES / blocks / warps_in_block;
    bool is_wide = twin->deep_launches++ < WIDE_LAUNCHES && share >= DENSE_ACCESSES;
    if (is_wide)
        sampling.blocks = (uint32_t)(blocks + 1) / 2;
    sampling.in_loops = is_wide && share < DEEP_ACCESSES ? (uint16_t)share : DEEP_ACCESSES;
    return sampling;
}
