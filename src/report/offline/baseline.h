/* A baseline lists the findings that a team has accepted for now, one entry for each place. */
#pragma once

#include "report/offline/files.h"

json_t *cw_baseline_of(const json_t *findings);
json_t *cw_baseline_parse(const char *bytes, size_t size, const char *path, GError **error);
json_t *cw_baseline_read(const char *path, GError **error);

/* Moves the findings that the baseline knows to `known`. Returns the entries that matched none. */
json_t *cw_baseline_sift(const json_t *baseline, json_t *findings, json_t *known);
