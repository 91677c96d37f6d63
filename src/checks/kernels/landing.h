/* Where an address was when a launch ran, and which pointer led there. Call these with the model's
 * lock held. */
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

/* The pointer or variable that the access was made through, whose argument is noted in it. Of two
 * pointers it is the one whose block is clearly nearer. NULL if that cannot be told. */
const struct cw_origin_facts *cw_origin_of_access(const struct cw_run *run,
                                                  const struct cw_ptx_site *site,
                                                  struct cw_kernel_access *access);
/* The miss was no mistake, so later launches get the bounds of the block that it was in. Of two
 * pointers the likelier one does; a wrong guess costs only time. */
void cw_learn_bias(const struct cw_run *run, const struct cw_miss_report *report,
                   const struct cw_site_record *records);
