#include "process/findings.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "annotations/ranges.h"
#include "annotations/scopes.h"
#include "process/process.h"
#include "recording/tracing.h"
#include "report/symbols.h"
#include "report/wording/wording.h"
#include "stacks/stacks.h"

/* Kept after the end, or a program's own LeakSanitizer would report it. */
static struct cw_reporter *reporter;
static bool finished;
static _Thread_local int cancel_state;

/* The reporter reads and writes files, where a cancelled thread would die with the lock held. */
static bool enter(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    cw_acquire(CW_LOCK_REPORTER);
    return reporter && !finished;
}

static void leave(void)
{
    cw_release(CW_LOCK_REPORTER);
    pthread_setcancelstate(cancel_state, NULL);
}

/* The loader's lock must come first: a constructor may hold it and be waiting for ours. */
static bool enter_for_symbols(void)
{
    cw_debuginfo_load();
    return enter();
}

static void mirror(const char *line)
{
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer)
        tracer->journal(line);
    cw_unlock();
}

void cw_findings_start(const char *problem)
{
    const struct cw_options *options = &cw_process.options;
    struct cw_reporter_config config = {.folder = options->folder,
                                        .spare_folder = options->spare_folder,
                                        .log_file = options->log_file,
                                        .suppressions = options->suppressions,
                                        .owners = options->owners,
                                        .severities = options->severity,
                                        .quiet = options->quiet,
                                        .level = cw_options_level(options),
                                        .stack = cw_stack_get,
                                        .range_name = cw_range_path,
                                        .mirror = mirror};
    char error[CW_TEXT_MAX] = "", second_error[CW_TEXT_MAX];
    enter();
    reporter = cw_reporter_open(&config, error, sizeof error);
    if (!reporter) {
        /* A wrong setting is no reason to end the program, or to leave it unchecked. */
        config.log_file = config.suppressions = config.owners = config.severities = NULL;
        reporter = cw_reporter_open(&config, second_error, sizeof second_error);
    }
    if (reporter)
        cw_reporter_begin(reporter);
    else
        fprintf(stderr, "cuwarden: nothing is reported: %s\n", second_error);
    leave();
    if (*error)
        cw_note(true, "%s", error);
    if (problem)
        cw_note(true, "%s", problem);
}

static void trace(const struct cw_finding *finding, enum cw_severity severity)
{
    char message[CW_TEXT_MAX];
    cw_word_headline(finding, message);
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer)
        tracer->finding(cw_rule_id(finding->rule), cw_severity_name(severity),
                        cw_call_name(finding->call), message);
    cw_unlock();
}

static struct cw_receipt tell(const struct cw_finding *finding)
{
    /* Before CUDA starts there is no reporter, but a scope's verdict stands. */
    struct cw_receipt receipt = {.counts = true};
    if (cw_scopes_take(finding->rule))
        return (struct cw_receipt){0};
    if (enter_for_symbols())
        receipt = cw_reporter_finding(reporter, finding);
    leave();
    if (receipt.first && receipt.counts) {
        trace(finding, receipt.severity);
        if (receipt.severity == CW_ERROR && cw_process.options.halt_on_error &&
            !cw_rule_has(finding->rule, CW_IS_LEAK))
            raise(SIGTRAP);
    }
    return receipt;
}

uint32_t cw_finding_tell(const struct cw_finding *finding)
{
    struct cw_receipt receipt = tell(finding);
    return receipt.first ? receipt.id : 0;
}

void cw_finding_answered(uint32_t id, int status, const char *name)
{
    if (!id)
        return;
    if (enter())
        cw_reporter_status(reporter, id, status, name);
    leave();
}

bool cw_finding_report(const struct cw_finding *finding)
{
    struct cw_receipt receipt = tell(finding);
    cw_finding_answered(receipt.first ? receipt.id : 0, 0, NULL);
    return receipt.counts;
}

uint32_t cw_finding_hold(const struct cw_finding *finding)
{
    uint32_t id = enter_for_symbols() ? cw_reporter_hold(reporter, finding) : 0;
    leave();
    return id;
}

void cw_finding_withdraw(uint32_t id)
{
    if (!id)
        return;
    if (enter())
        cw_reporter_withdraw(reporter, id);
    leave();
}

void cw_note(bool is_gap, const char *format, ...)
{
    char text[2 * CW_TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (enter())
        cw_reporter_note(reporter, text, is_gap);
    leave();
}

void cw_show_progress(const char *text)
{
    if (enter())
        cw_reporter_show(reporter, text);
    leave();
}

const char *cw_owner(uint32_t stack)
{
    bool open = cw_process.options.owners ? enter_for_symbols() : enter();
    const char *owner = open ? cw_reporter_owner(reporter, stack) : NULL;
    leave();
    return owner;
}

const char *cw_exact_owner(uint32_t stack)
{
    const char *owner = enter_for_symbols() ? cw_reporter_exact_owner(reporter, stack) : NULL;
    leave();
    return owner;
}

static struct cw_holding *take_snapshot(struct cw_snapshot *snapshot)
{
    cw_lock();
    struct cw_holding *holdings =
        cw_sites_holdings(cw_process.model.sites, &snapshot->holding_count);
    snapshot->holdings = holdings;
    snapshot->totals = cw_process.model.totals;
    cw_unlock();
    return holdings;
}

bool cw_findings_progress(void)
{
    struct cw_snapshot snapshot;
    cw_acquire(CW_LOCK_STATUS);
    struct cw_holding *holdings = take_snapshot(&snapshot);
    bool open = enter();
    if (open)
        cw_reporter_progress(reporter, &snapshot);
    leave();
    free(holdings);
    if (open)
        cw_reporter_write_status(reporter);
    cw_release(CW_LOCK_STATUS);
    return open;
}

uint64_t cw_findings_finish(enum cw_ending ending, int exit_status)
{
    cw_acquire(CW_LOCK_STATUS); /* or the exit could leave a draft behind */
    uint64_t errors = 0;
    if (enter()) {
        struct cw_snapshot snapshot;
        struct cw_holding *holdings = take_snapshot(&snapshot);
        errors = cw_reporter_finish(reporter, &snapshot, ending, exit_status);
        free(holdings);
        finished = true;
    }
    leave();
    cw_release(CW_LOCK_STATUS);
    return errors;
}

void cw_defer(struct cw_deferred **list, const struct cw_finding *finding)
{
    struct cw_deferred *deferred = malloc(sizeof *deferred);
    if (!deferred)
        return;
    deferred->finding = *finding;
    DL_APPEND(*list, deferred);
}

void cw_report_deferred(struct cw_deferred *list)
{
    while (list) {
        struct cw_deferred *next = list->next;
        cw_finding_report(&list->finding);
        free(list);
        list = next;
    }
}
