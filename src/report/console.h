/* Where a watched process's text goes: stderr or a log file, one write for each message. */
#pragma once

#include <limits.h>

#include "report/safe_io.h"
#include "report/text.h"

struct cw_console {
    char *log_file, *base;
    bool quiet;
    struct cw_file_identity first_stderr;
    struct cw_text text;
    char *bytes;
    size_t size;
};

/* False, with the cause in `error`, if the log file cannot be written. */
bool cw_console_open(struct cw_console *console, const char *log_file, bool quiet, char *error,
                     size_t error_size);
void cw_console_close(struct cw_console *console);

/* Starts a message, or returns NULL if there is nowhere to put it. */
const struct cw_text *cw_console_start(struct cw_console *console);
void cw_console_send(struct cw_console *console);

/* The stderr that messages go to now; empty with a log file, or if they go nowhere. */
struct cw_file_identity cw_console_stderr(const struct cw_console *console);

/* The pattern, with the process id for each %p. */
void cw_log_path(const char *pattern, char path[PATH_MAX]);
