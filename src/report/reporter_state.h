/* What the reporter's two files share: reporter.c has the findings, reporter_totals.c the rest. */
#pragma once

#include "model/table.h"
#include "report/console.h"
#include "report/filter.h"
#include "report/journal.h"
#include "report/records.h"
#include "report/status_file.h"

/* One mistake at one place. */
struct cw_reported {
    struct {
        uint32_t rule, severity, call, stack, message, range;
        uint32_t mistake, other_call, other_stack; /* the last two of a race's first side */
        uint32_t held; /* apart from the same finding once it is certain */
    } key;
    struct cw_receipt receipt;
    uint64_t count, bytes, blocks;
    bool answered;
    json_t *unfinished; /* the finding, until all its text is printed */
    UT_hash_handle hh, by_id;
};

struct cw_stack_owner {
    uint32_t stack;
    const char *name;
    bool exact; /* judged with symbols */
    UT_hash_handle hh;
};

struct cw_reporter {
    struct cw_reporter_config config; /* without its strings, which the caller may free */
    char level[16];
    struct cw_filter filter;
    struct cw_symbols *symbols;
    struct cw_console console;
    struct cw_journal journal;
    struct cw_status_file status;
    /* What the status was made from. */
    struct cw_status_source {
        struct cw_totals totals;
        uint64_t lines, occurrences, holdings_hash, owners_named;
    } status_source;
    uint64_t owners_named;
    struct cw_reported *mistakes, *mistakes_by_id;
    struct cw_stack_owner *owners;
    json_t *notes;
    unsigned printed;
};

/* Brackets each entry point: the program keeps its errno, and is not cancelled in our writes. */
struct cw_reporter_entry {
    int saved_errno, cancel_state;
};
struct cw_reporter_entry cw_reporter_entry_begin(void);
void cw_reporter_entry_end(const struct cw_reporter_entry *entry);
#define CW_ENTER_REPORTER                                                                    \
    __attribute__((cleanup(cw_reporter_entry_end), unused)) struct cw_reporter_entry entry = \
        cw_reporter_entry_begin()

/* Takes the record over. */
void cw_reporter_record(struct cw_reporter *reporter, const char *type, json_t *record);
void cw_reported_set_counts(const struct cw_reported *mistake, json_t *object);
