/* Misses that correct programs make. Call these with the model's lock held. */
#pragma once

#include "checks/kernels/verdicts.h"

/* For an access outside its bounds. `origin` is NULL if it is unknown. */
bool cw_miss_is_harmless(const struct cw_evidence *evidence, const struct cw_origin_facts *origin,
                         const struct cw_kernel_access *access);
/* For one of its addresses: whether it serves an atomic on the last or first bytes of an object. */
bool cw_is_narrow_atomic(const struct cw_evidence *evidence, const struct cw_origin_facts *origin,
                         uint64_t address);
