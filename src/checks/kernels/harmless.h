/* Misses that correct programs make. Call this with the model's lock held. */
#pragma once

#include "checks/kernels/verdicts.h"

/* For an access outside its bounds. `origin` is NULL if it is unknown. */
bool cw_miss_is_harmless(const struct cw_evidence *evidence, const struct cw_origin_facts *origin,
                         const struct cw_kernel_access *access);
