/* The answers are JSON, which the terminal, the CSV files and the page all show. */
#pragma once

#include "report/json.h"

json_t *cw_json_seconds(uint64_t nanoseconds);
json_t *cw_json_device(int device); /* null for the host */

double cw_real_at(const json_t *object, const char *key);

/* Sorts an array of objects by a number of theirs, the greatest first; equals keep their order. */
void cw_json_rank(json_t *array, const char *key);
