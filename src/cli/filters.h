/* The options that narrow an analysis to a process, a device, a span of time or an NVTX range. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "analyzers/read/filter.h"

/* Parsing fills the filter. Its range is interned, so there is nothing to free. */
GOptionGroup *cw_filters_group(struct cw_trace_filter *filter);

/* The options that were given, for a report. */
json_t *cw_filters_json(const struct cw_trace_filter *filter);

/* Reads a time such as 1.5, 1.5s, 20ms or 3min, given to the named option. */
bool cw_parse_time(const char *option, const char *text, uint64_t *nanoseconds, GError **error);
