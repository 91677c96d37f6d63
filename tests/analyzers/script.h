/* Feeds the analyzers events that a test writes by hand, so that every time is known. */
#pragma once

#include "analyzers/questions/analysis.h"
#include "analyzers/questions/values.h"

struct script {
    struct cw_request request;
    struct cw_analysis analysis;
    struct cw_replay replay;
    struct cw_summary *summary;
    uint64_t pid, sequence, now, kernels, blocks, range;
};

enum {
    MIB = 1 << 20,
    MICROSECOND = 1000,
    MILLISECOND = 1000000,
    SITES = 40 /* stack N is at "siteN test.py:N" */
};

/* Starts the analysis and its first process. */
void script_open(struct script *script, struct cw_trace_filter filter);
void script_begin(struct script *script, uint64_t pid);

/* Fills in the pid, the number, the times and the empty texts. Returns the number. */
uint64_t script_emit(struct script *script, struct cw_trace_event event);

/* Returns the block's serial; its address is ADDRESS(serial). */
uint64_t script_alloc(struct script *script, unsigned site, enum cw_memory kind, uint64_t bytes);
void script_free(struct script *script, uint64_t block);
#define ADDRESS(block) ((uint64_t)(block) << 32)

/* Blocking copies of pageable memory that take a microsecond, for the test to adjust and emit. */
struct cw_trace_event script_upload(unsigned site, uint64_t to, uint64_t bytes);
struct cw_trace_event script_download(unsigned site, uint64_t from, uint64_t bytes);

/* Ends the current process as the library does. */
void script_exit(struct script *script, const char *ending);
void script_finish(struct script *script);
void script_close(struct script *script);

const struct cw_traced_process *script_process(const struct script *script, unsigned index);
