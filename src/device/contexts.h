/* What cuwarden keeps in each of the program's contexts: streams that depend on none of the
 * program's, and pinned memory through which the device answers without being asked. */
#pragma once

#include "checks/zones/replacements.h"

enum {
    CW_ZONE_MAX = 4096,
    /* As a half, a float or a double this is a small number, which any arithmetic changes. */
    CW_ZONE_BYTE = 0xa5,
    CW_MARKS = 1 << 14
};

/* Where the device leaves a copy of one block's zones. */
struct cw_tray {
    unsigned char before[CW_ZONE_MAX], after[CW_ZONE_MAX];
    _Alignas(64) _Atomic uint32_t ticket;
};

struct cw_mailbox {
    unsigned char pattern[CW_ZONE_MAX];
    _Atomic uint32_t marks[CW_MARKS];
    struct cw_tray trays[];
};

/* Never freed, so its mailbox can always be read; a later context may take it over. */
struct cw_station {
    _Atomic uint64_t context; /* 0 once that has ended */
    int device;
    CUstream stream;   /* never waits for the program's work */
    CUstream releases; /* does, to give back pool blocks */
    struct cw_mailbox *mailbox;
    CUdeviceptr mailbox_on_device;
    size_t tray_count;
    _Atomic uint32_t painted; /* the mark behind the latest paint */
    struct cw_checks *checks;
    struct cw_station *next;
};

extern _Atomic(struct cw_station *) cw_stations;

/* The current context's, which is opened if need be. NULL if that fails. */
struct cw_station *cw_station_here(void);
struct cw_station *cw_station_of(uint64_t context);

/* cuwarden's own calls go between these two: in the station's context, and unseen by captures. */
struct cw_visit {
    CUstreamCaptureMode mode;
    bool pushed;
};
struct cw_visit cw_visit(const struct cw_station *station); /* NULL stays in the current context */
void cw_leave(struct cw_visit visit);

/* Never 0. */
uint32_t cw_ticket(void);
/* The stream writes `ticket` to a word of the mailbox when it gets this far. */
bool cw_station_post(struct cw_station *station, CUstream stream, _Atomic uint32_t *word,
                     uint32_t ticket);
/* The same with a word of its choice. Returns the mark, or 0. */
uint32_t cw_station_mark(struct cw_station *station, CUstream stream);
bool cw_station_passed(const struct cw_station *station, uint32_t mark);

/* Waits for the context as a free does. False if it cannot, as during a capture. */
bool cw_station_wait_for_context(const struct cw_station *station);
/* A capture is counted, and about to begin. */
void cw_station_let_waits_start(void);
