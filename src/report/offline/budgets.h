/* Limits on a run's peak memory, leaks and transfers. */
#pragma once

#include "report/offline/files.h"

/* Appends {"name", "limit"} for each part of `peak-device=2G,transfer-count=100`. */
bool cw_budgets_parse(json_t *budgets, const char *list, GError **error);
bool cw_budgets_need_tensors(const json_t *budgets);
/* Adds "value" and "exceeded" to each. */
void cw_budgets_check(json_t *budgets, const json_t *summary);
/* "peak-device is 3.0 GiB, over its budget of 2.0 GiB", for g_free. */
char *cw_budget_text(const json_t *budget);
