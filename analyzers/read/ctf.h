/* Runs Babeltrace over one CTF trace, and hands on cuwarden's events in the order of time. */
#pragma once

#include <glib.h>

#include "analyzers/read/event.h"

struct cw_ctf_reader {
    bool ctf_2;
    bool (*on_event)(struct cw_trace_event *event, void *data); /* false stops the reading */
    void (*on_packet)(void *data);
    void *data;

    uint64_t discarded_events, discarded_packets; /* by LTTng's own count */
    bool has_foreign_events;
    char *failure; /* why some or all of it could not be read, or NULL; the caller frees it */
};

void cw_ctf_read(struct cw_ctf_reader *reader, const GPtrArray *folders);

/* False if Babeltrace's ctf plugin cannot be loaded. */
bool cw_ctf_is_installed(void);

/* It takes Babeltrace 2.1. */
bool cw_ctf_reads_version_2(void);
