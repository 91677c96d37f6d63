#include "model/calls.h"

static const char *const names[CW_CALL_COUNT] = {"",
#define CW_ENTRY(layer, id, name, per_thread) name,
                                                 CW_CALLS
#undef CW_ENTRY
};

const char *cw_call_name(enum cw_call call)
{
    return names[call];
}
