/* Hands findings to the reporter, one thread at a time. Call these with no lock held. */
#pragma once

#include "report/reporter.h"

/* `problem`, unless it is NULL, is a mistake in the options that the user is to be told of. */
void cw_findings_start(const char *problem);

/* Tells of a finding at once. Returns an id that cw_finding_answered must be given, or 0. */
uint32_t cw_finding_tell(const struct cw_finding *finding);
/* Adds CUDA's answer; `name` is NULL if the finding belongs to no call in progress. */
void cw_finding_answered(uint32_t id, int status, const char *name);
/* Both, for a finding that is not about a call's own status. False if it is suppressed, turned off
 * or expected. */
bool cw_finding_report(const struct cw_finding *finding);

/* See cw_reporter_hold. */
uint32_t cw_finding_hold(const struct cw_finding *finding);
void cw_finding_withdraw(uint32_t id);

__attribute__((format(printf, 2, 3))) void cw_note(bool is_gap, const char *format, ...);
/* Like a note, but it is only printed. */
void cw_show_progress(const char *text);
const char *cw_owner(uint32_t stack);
/* Slower, and as leaks are judged. */
const char *cw_exact_owner(uint32_t stack);

/* Returns false once the report is finished. */
bool cw_findings_progress(void);
/* Returns the number of errors. Nothing is reported after it. */
uint64_t cw_findings_finish(enum cw_ending ending, int exit_status);

/* Findings made under the model's lock, to be reported when that is released. */
struct cw_deferred {
    struct cw_finding finding;
    struct cw_deferred *prev, *next;
};
void cw_defer(struct cw_deferred **list, const struct cw_finding *finding);
void cw_report_deferred(struct cw_deferred *list);
