/* Joins what a report's processes found and did: a shared finding once, sums, and outliers. */
#pragma once

#include "report/offline/policy.h"

/* Takes the findings and notes out of the processes; fills "findings", "suppressed" and "summary".
 */
void cw_merge_processes(json_t *report, struct cw_policy *policy);

/* The sum of one member, "count" or "bytes", over a summary's transfers. */
uint64_t cw_transfer_total(const json_t *summary, const char *member);
