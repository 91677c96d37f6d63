/* Writes a process's journal, which docs/trace-format.md describes.
 * Every line names its process and has a number, so that lines from the file and from the trace
 * can be joined, and a missing one is noticed. */
#pragma once

#include <limits.h>

#include "report/buffer.h"

enum {
    CW_JOURNAL_VERSION = 1
};

#define CW_JOURNAL_FOLDER "journal"
#define CW_JOURNAL_SUFFIX ".jsonl"
#define CW_STATUS_SUFFIX ".status"
/* In the journals' folder: see src/shim/signals.c. */
#define CW_SIGNAL_LOG "signals.log"
/* `run` creates this file. A process that cannot even start its journal removes it, which takes no
 * space on a full disk. */
#define CW_INTACT_FILE CW_JOURNAL_FOLDER "/intact"

struct cw_journal {
    char *folder;       /* NULL if there is none */
    char *spare_folder; /* for a process that may not write to `folder`; NULL if there is none */
    void (*mirror)(const char *line);
    char process[128]; /* empty until the first line */
    uint64_t lines;
    struct cw_buffer line;      /* the latest, whose room the next one uses */
    struct cw_buffer unwritten; /* goes out with a later line */
    int failure;                /* errno of the last write, if it failed */
};

/* Writes the first line, unless that is done. */
void cw_journal_begin(struct cw_journal *journal, const char *level);
/* Both take the record over. The second only adds it to `text`, behind the members that every
 * line has. */
void cw_journal_add(struct cw_journal *journal, const char *type, json_t *record);
void cw_journal_add_members(const struct cw_journal *journal, const char *type, json_t *record,
                            struct cw_buffer *text);
/* Where the status file belongs now, and the draft that replaces it. */
void cw_journal_status_paths(struct cw_journal *journal, char path[PATH_MAX], char draft[PATH_MAX]);
void cw_journal_close(struct cw_journal *journal);

/* How many journals this process id has in the run already, as after an exec. */
size_t cw_journal_count_earlier(const char *folder);
