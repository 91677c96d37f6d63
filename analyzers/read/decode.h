/* Babeltrace's events to cuwarden's. Fields are found by name, so a later release may add some. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "analyzers/read/event.h"

/* Serves one trace: it remembers the layout of each class of event. */
struct cw_decoder;

struct cw_decoder *cw_decoder_new(void);
void cw_decoder_free(struct cw_decoder *decoder);

/* NULL for another provider's event. The result lasts until the next call, and has no times. */
struct cw_trace_event *cw_decode(struct cw_decoder *decoder, const bt_event *event);
