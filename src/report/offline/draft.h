/* Writes a file whole or not at all: the old one stays until the new one is complete. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "report/offline/files.h"

struct cw_draft {
    FILE *out;
    const char *path; /* as the user gave it */
    char *target;     /* the file to replace; NULL for a stream, which is written directly */
    char *temporary;  /* NULL if the target's folder is not writable */
    struct sigaction size_signal;
};

/* Checks, without touching it, that a file could be written. "-" is stdout. */
bool cw_can_create(const char *path, GError **error);

/* A pipe, a device, or a file that others write to as well: it is added to, never replaced. */
bool cw_is_stream(const char *path);

/* If this succeeds, write to `out` and end with one of the two below. */
bool cw_draft_open(struct cw_draft *draft, const char *path, GError **error);
bool cw_draft_commit(struct cw_draft *draft, GError **error);
void cw_draft_discard(struct cw_draft *draft);

bool cw_write_json(const char *path, const json_t *json, GError **error);
