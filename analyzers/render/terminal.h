/* The answers as terminal text. */
#pragma once

#include <glib.h>

#include "analyzers/questions/values.h"
#include "report/text.h"
#include "report/words.h"

/* `most` limits the rows of each table. */
void cw_print_memory(const struct cw_text *text, const json_t *processes, size_t most);
void cw_print_transfers(const struct cw_text *text, const json_t *transfers, size_t most);

/* Prints the best `most` items of `advice`, and nothing if there are none. */
void cw_advice_print(FILE *out, const json_t *advice, size_t most);
/* How many, from the first on, would save enough to be offered unasked. */
size_t cw_advice_worth_offering(const json_t *advice);

/* The parts that the views share. */
enum {
    CW_CHART_COLUMNS = 64
};

G_GNUC_PRINTF(2, 3) void cw_print_heading(const struct cw_text *text, const char *format, ...);

/* A chart of bytes, or of bytes a second. */
void cw_print_columns(const struct cw_text *text, const uint64_t values[CW_CHART_COLUMNS],
                      bool are_rates);
void cw_print_time_axis(const struct cw_text *text, double from, double until);

/* A table of holdings, joined by call site. */
void cw_print_holdings(const struct cw_text *text, const json_t *holdings, size_t most);
void cw_print_rest(const struct cw_text *text, size_t all, size_t most);

struct cw_words cw_format_seconds(double seconds);
struct cw_words cw_format_rate(double bytes_per_second);
struct cw_words cw_format_direction(const char *id);
#define CW_SECONDS(seconds) (cw_format_seconds(seconds).text) /* 12.3 ms */
#define CW_RATE(rate) (cw_format_rate(rate).text)             /* 24.6 GB/s */
#define CW_WAY(id) (cw_format_direction(id).text)             /* host to device */
