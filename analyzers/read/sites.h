/* The stacks of one traced process, and their names, which are looked up only when asked for. */
#pragma once

#include <jansson.h>

#include "analyzers/read/event.h"
#include "analyzers/read/labels.h"

struct cw_call_site {
    const char *label;   /* the innermost frame of the user's own code; interned */
    const char *library; /* whose own memory is allocated here, or NULL; interned */
    json_t *members;     /* "where" (the label), "site" and "stack", for the objects that name it */
};

struct cw_symbols;
struct cw_call_sites;

struct cw_call_sites *cw_call_sites_new(struct cw_symbols *symbols);
void cw_call_sites_free(struct cw_call_sites *sites);

/* Takes a module, stack or script_frame event. */
void cw_call_sites_define(struct cw_call_sites *sites, const struct cw_trace_event *event);

/* Looks up the frames in the user's own files, so that their names can be stored. */
void cw_call_sites_learn(struct cw_call_sites *sites);

/* Never NULL: a stack that the trace lacks gives a site that says so. It lasts as `sites` does. */
const struct cw_call_site *cw_call_site_of(struct cw_call_sites *sites, uint32_t stack);
