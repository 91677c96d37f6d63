/* How much of a launch is sampled: which blocks record where they went, and for how long. */
#pragma once

#include "checks/kernels/twins.h"

struct cw_sampling {
    uint32_t blocks;             /* at each end of the grid */
    uint16_t accesses, in_loops; /* of each thread: outside loops, and in them */
};

/* With one stream, only to show that a site reaches its own memory at all. With several, to show
 * how far. */
struct cw_sampling cw_usual_sampling(bool has_several_streams);
/* The same, but a twin's first launches beside other streams spend some milliseconds on more. */
struct cw_sampling cw_sampling_of_launch(struct cw_twin *twin, const struct cw_grid *shape,
                                         bool has_several_streams);
