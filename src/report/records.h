/* The model's findings, totals and stacks in their JSON form. */
#pragma once

#include "report/reporter.h"
#include "report/symbols.h"

json_t *cw_finding_json(const struct cw_finding *finding, struct cw_symbols *symbols,
                        const struct cw_reporter_config *config);
/* Sets "stack" and "site". */
void cw_set_stack(json_t *object, const struct cw_frames *frames);

/* Has the members of a report's "summary" that one process can know. */
json_t *cw_totals_json(const struct cw_totals *totals);
/* Adds to a list of {"name", "bytes", "blocks"}, and keeps the largest first. */
void cw_add_to_library(json_t *libraries, const char *name, uint64_t bytes, uint64_t blocks);

/* A stack without symbols, and the frames of one; free() those. */
json_t *cw_raw_stack_json(const struct cw_stack *stack);
struct cw_frames *cw_raw_stack_frames(const json_t *raw, struct cw_symbols *symbols);
