/* The CUDA entry points that cuwarden knows, by id and name. */
#pragma once

#include "model/calls.def"

enum cw_call {
    CW_CALL_NONE,
#define CW_ENTRY(layer, id, name, per_thread) CW_CALL##id,
    CW_CALLS
#undef CW_ENTRY
        CW_CALL_COUNT
};

/* As a program's source spells it: no version or stream suffix. Empty for CW_CALL_NONE. */
const char *cw_call_name(enum cw_call call);
