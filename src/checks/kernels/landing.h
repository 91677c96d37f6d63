/* Where an address was when a launch ran. Call this with the model's lock held. */
#pragma once

#include "checks/kernels/runs.h"

enum cw_landing {
    CW_IN_BLOCK,
    CW_IN_ZONE, /* or across a block's end */
    CW_IN_FREED,
    CW_UNLISTED
};

enum cw_landing cw_land(const struct cw_run *run, uint64_t address, uint32_t width,
                        struct cw_block_facts *facts);
