/* Tables as CSV that a spreadsheet opens safely. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* One line for each object in `rows`. The names of the columns end with NULL. */
void cw_csv_write(FILE *out, const json_t *rows, const char *const *columns);
