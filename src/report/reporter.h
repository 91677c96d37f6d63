/* The reporting side of one watched process: it symbolises, suppresses, prints and journals.
 * Callers take turns: no two of these functions may run at once on one reporter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/finding.h"
#include "model/stack.h"
#include "model/totals.h"

/* Strings are NULL where the option is not set. */
struct cw_reporter_config {
    const char *folder;       /* the run's folder, for the journal */
    const char *spare_folder; /* the same, once the process has given up root */
    const char *log_file;     /* instead of stderr; %p stands for the process id */
    const char *suppressions; /* a file */
    const char *owners;       /* a file of ownership patterns */
    const char *severities;   /* rule=error|warning|off, separated by commas */
    bool quiet;               /* print nothing; the journal still gets everything */
    const char *level;        /* see cw_options_level */

    /* What these return stays valid until the process ends. */
    const struct cw_stack *(*stack)(uint32_t id);
    const char *(*range_name)(uint32_t id);
    /* Gets each journal line, with or without a folder, to copy it into the trace. */
    void (*mirror)(const char *line);
};

struct cw_reporter;

/* NULL, with the cause in `error`, if a file or setting is wrong. */
struct cw_reporter *cw_reporter_open(const struct cw_reporter_config *config, char *error,
                                     size_t error_size);

/* Journals that the process has initialised CUDA. Nothing is written for one that never does. */
void cw_reporter_begin(struct cw_reporter *reporter);

struct cw_receipt {
    uint32_t id;               /* the same for every repeat of one mistake at one place */
    bool first;                /* not a repeat */
    bool counts;               /* neither suppressed nor turned off */
    enum cw_severity severity; /* after the user's settings */
};

/* Prints and journals a finding at once. A repeat (same rule, call and stack) is only counted,
 * and costs no symbols and no write. */
struct cw_receipt cw_reporter_finding(struct cw_reporter *reporter,
                                      const struct cw_finding *finding);

/* Ends the text of a first finding with what CUDA answered: a name such as cudaErrorInvalidValue,
 * with status 0 if it accepted the call, or NULL if the finding belongs to no call in progress. */
void cw_reporter_status(struct cw_reporter *reporter, uint32_t id, int status, const char *name);

/* A finding that stands only if the program does not recover. It is journalled now, so that a
 * crash leaves it standing, and printed by cw_reporter_finish unless it is withdrawn first. */
uint32_t cw_reporter_hold(struct cw_reporter *reporter, const struct cw_finding *finding);
void cw_reporter_withdraw(struct cw_reporter *reporter, uint32_t id);

/* Something the user should know, shown once for each text. A gap makes the report incomplete. */
void cw_reporter_note(struct cw_reporter *reporter, const char *text, bool is_gap);

/* Prints a line that is of no interest later. */
void cw_reporter_show(struct cw_reporter *reporter, const char *text);

/* The library whose own memory an allocation with this stack is, or NULL for the user's. It is
 * remembered for each stack, and needs no symbols where the names of the modules decide. */
const char *cw_reporter_owner(struct cw_reporter *reporter, uint32_t stack);
/* As cw_reporter_owner, but with symbols, which also find a library that is linked statically. */
const char *cw_reporter_exact_owner(struct cw_reporter *reporter, uint32_t stack);

struct cw_snapshot {
    struct cw_totals totals;
    const struct cw_holding *holdings; /* largest first */
    size_t holding_count;
};

/* Prepares the process's status file, which `watch` reads and which outlasts a crash, and has the
 * latest counts of repeated findings. Called about once a second; it reads no symbols. */
void cw_reporter_progress(struct cw_reporter *reporter, const struct cw_snapshot *snapshot);
/* Writes that file. As a disk may be slow, this takes turns only with the above and the close. */
void cw_reporter_write_status(struct cw_reporter *reporter);

enum cw_ending {
    CW_ENDED_NORMALLY,    /* leaks were judged */
    CW_ENDED_FORKED_EXIT, /* _exit in a forked child, as is usual there: leaks were not judged */
    CW_ENDED_ABRUPTLY,    /* _exit elsewhere: leaks were not judged, and the report is incomplete */
    CW_ENDED_CONTEXT_LOST /* an error killed the context, so live blocks are no leaks */
};

/* Writes the totals, the counts, and what libraries hold among the holdings; with no folder it
 * prints the closing summary too. Leaks arrive before, as findings. Returns the number of errors.
 */
uint64_t cw_reporter_finish(struct cw_reporter *reporter, const struct cw_snapshot *snapshot,
                            enum cw_ending ending, int exit_status);
void cw_reporter_close(struct cw_reporter *reporter);
