#include "model/calls.h"

#include <string.h>

/* No pointers, so that the preloaded library has nothing here to relocate in every process. The
 * symbols keep the underscore that shields them from CUDA's macros. */
static const struct {
    char name[48], symbol[48], per_thread_symbol[48];
    enum cw_layer layer;
} calls[CW_CALL_COUNT] = {{"", "", "", CW_LAYER_NAMED},
#define CW_ENTRY(layer, id, name, per_thread) {name, #id, #id per_thread, CW_LAYER_##layer},
                          CW_CALLS
#undef CW_ENTRY
};

const char *cw_call_name(enum cw_call call)
{
    return calls[call].name;
}

const char *cw_call_symbol(enum cw_call call, bool per_thread)
{
    if (!per_thread)
        return calls[call].symbol + 1;
    return strcmp(calls[call].symbol, calls[call].per_thread_symbol) != 0
               ? calls[call].per_thread_symbol + 1
               : "";
}

enum cw_layer cw_call_layer(enum cw_call call)
{
    return calls[call].layer;
}

enum cw_call cw_call_from_symbol(const char *symbol, bool *per_thread)
{
    for (int call = 1; call < CW_CALL_COUNT; call++) {
        *per_thread = strcmp(symbol, calls[call].symbol + 1) != 0;
        if (!*per_thread || !strcmp(symbol, calls[call].per_thread_symbol + 1))
            return (enum cw_call)call;
    }
    return CW_CALL_NONE;
}
