#include "analyzers/render/terminal.h"
#include "model/memory.h"

/* A slot's bytes are spread over the columns that it overlaps. */
static void print_history(const struct cw_text *text, const json_t *transfers,
                          const char *direction)
{
    const json_t *history = json_object_get(transfers, "history");
    double slots = (double)json_array_size(history), width = cw_real_at(transfers, "slot_seconds");
    double from = cw_real_at(json_array_get(history, 0), "seconds");
    uint64_t rates[CW_CHART_COLUMNS];
    for (int column = 0; column < CW_CHART_COLUMNS; column++) {
        double left = slots * column / CW_CHART_COLUMNS, right = left + slots / CW_CHART_COLUMNS;
        double bytes = 0;
        for (size_t slot = (size_t)left; (double)slot < right; slot++)
            bytes += cw_real_at(json_array_get(history, slot), direction) *
                     (MIN(right, (double)slot + 1) - MAX(left, (double)slot));
        rates[column] = (uint64_t)MIN(bytes / ((right - left) * width), 1e18);
    }
    cw_print_columns(text, rates, true);
    cw_print_time_axis(text, from, from + slots * width);
}

static void print_row(const struct cw_text *text, const json_t *row)
{
    const char *timed_by = cw_text_at(row, "timed_by"), *host = cw_text_at(row, "host_memory");
    fprintf(text->out, "%10s %11s %9s %11s%s %s", CW_NUMBER(cw_number_at(row, "count")),
            CW_SIZE(cw_number_at(row, "bytes")), CW_SECONDS(cw_real_at(row, "call_seconds")),
            *timed_by ? CW_RATE(cw_real_at(row, "bytes_per_second")) : "-",
            g_str_equal(timed_by, "call") ? "*" : " ", CW_WAY(cw_text_at(row, "direction")));
    if (*host)
        fprintf(text->out, ", %s", host);
    if (json_object_get(row, "where")) {
        g_autofree char *place =
            g_strdup_printf(": %s at %s", cw_text_at(row, "call"), cw_text_at(row, "where"));
        cw_print_plain(text->out, place);
    }
    fputc('\n', text->out);
}

static void print_table(const struct cw_text *text, const json_t *rows, const char *title,
                        size_t most)
{
    cw_print_heading(text, "%10s %11s %9s %11s  %s", "Copies", "Bytes", "In calls", "Bandwidth",
                     title);
    for (size_t i = 0; i < MIN(most, json_array_size(rows)); i++)
        print_row(text, json_array_get(rows, i));
    cw_print_rest(text, json_array_size(rows), most);
    fputc('\n', text->out);
}

void cw_print_transfers(const struct cw_text *text, const json_t *transfers, size_t most)
{
    const json_t *directions = json_object_get(transfers, "by_direction");
    const json_t *sites = json_object_get(transfers, "by_site");
    if (!json_array_size(directions)) {
        fputs("No copies.\n", text->out);
        return;
    }
    CW_EACH (row, directions) {
        cw_print_heading(text, "Copies issued, %s", CW_WAY(cw_text_at(row, "direction")));
        print_history(text, transfers, cw_text_at(row, "direction"));
        fputc('\n', text->out);
    }
    print_table(text, directions, "By direction", SIZE_MAX);
    print_table(text, json_object_get(transfers, "by_host_memory"), "By host memory", SIZE_MAX);
    print_table(text, sites, "By call site", most);
    bool by_call = false, untimed = false;
    CW_EACH (row, sites) {
        by_call |= cw_text_is(row, "timed_by", "call");
        untimed |= cw_text_is(row, "timed_by", "");
    }
    if (by_call)
        fputs("* From the time that blocking calls took.\n", text->out);
    if (untimed)
        fputs("- Unknown: these calls only enqueued their copies, or also waited for other work.\n",
              text->out);
    if (by_call || untimed)
        fputs("For the device's own times, record with `cuwarden run --device-times`.\n",
              text->out);
}
