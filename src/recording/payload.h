/* The hash of the host's side of a copy. */
#pragma once

#include "model/region.h"

/* XXH3 of the span's rows, end to end. False if any of it cannot be read; it never faults. */
bool cw_hash_payload(const struct cw_span *span, uint64_t *hash);
