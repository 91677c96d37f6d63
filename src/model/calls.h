/* The CUDA entry points that cuwarden knows, by id and name. */
#pragma once

#include <stdbool.h>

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

enum cw_layer {
    CW_LAYER_RUNTIME,
    CW_LAYER_NAMED,
    CW_LAYER_DRIVER,
    CW_LAYER_PROFILER,
    CW_LAYER_ANNOTATION
};

/* The call that a library exports under `symbol`, or CW_CALL_NONE. */
enum cw_call cw_call_from_symbol(const char *symbol, bool *per_thread);
/* Empty if the call has no per-thread-stream form and that is asked for. */
const char *cw_call_symbol(enum cw_call call, bool per_thread);
enum cw_layer cw_call_layer(enum cw_call call);
