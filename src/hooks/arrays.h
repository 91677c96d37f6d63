#pragma once

#include "hooks/hook.h"

/* An array that is a part of `parent`, and goes away with it. */
void cw_views_array(struct cw_step *step, const CUarray *out, uint64_t parent);
