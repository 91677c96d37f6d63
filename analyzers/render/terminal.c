#include "analyzers/render/terminal.h"

#include <math.h>

#include "model/memory.h"

enum {
    CHART_ROWS = 6,
    EIGHTHS = 8
};

struct cw_words cw_format_seconds(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds > 0 && seconds < 0.9995 && unit + 1 < G_N_ELEMENTS(units); unit++)
        seconds *= 1000;
    struct cw_words words;
    int decimals = seconds <= 0 || seconds >= 99.95 ? 0 : seconds >= 9.995 ? 1 : 2;
    snprintf(words.text, sizeof words.text, "%.*f %s", decimals, seconds, units[unit]);
    return words;
}

/* Decimal units, as links and NVIDIA's own tools are rated. */
struct cw_words cw_format_rate(double bytes_per_second)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes_per_second >= 999.95 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes_per_second /= 1000;
    struct cw_words words;
    snprintf(words.text, sizeof words.text, "%.1f %s/s", bytes_per_second, units[unit]);
    return words;
}

struct cw_words cw_format_direction(const char *id)
{
    struct cw_words words;
    g_strlcpy(words.text, id, sizeof words.text);
    g_strdelimit(words.text, "_", ' ');
    return words;
}

void cw_print_heading(const struct cw_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *heading = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fputs(text->colour ? "\033[1m" : "", text->out);
    cw_print_plain(text->out, heading);
    fputs(text->colour ? "\033[0m\n" : "\n", text->out);
}

static const char *cell(double eighths)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    return (g_get_charset(NULL) ? blocks : plain)[(int)CLAMP(ceil(eighths), 0, EIGHTHS)];
}

void cw_print_columns(const struct cw_text *text, const uint64_t values[CW_CHART_COLUMNS],
                      bool are_rates)
{
    uint64_t top = 1;
    for (int column = 0; column < CW_CHART_COLUMNS; column++)
        top = MAX(top, values[column]);
    for (int row = CHART_ROWS - 1; row >= 0; row--) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (int column = 0; column < CW_CHART_COLUMNS; column++)
            g_string_append(
                line, cell(((double)values[column] / (double)top * CHART_ROWS - row) * EIGHTHS));
        const char *label = row == 0 ? "0" : "";
        struct cw_words scale = are_rates ? cw_format_rate((double)top) : cw_format_size(top);
        fprintf(text->out, "%12s |%s%s%s\n", row == CHART_ROWS - 1 ? scale.text : label,
                text->colour ? "\033[36m" : "", g_strchomp(line->str),
                text->colour ? "\033[0m" : "");
    }
}

void cw_print_time_axis(const struct cw_text *text, double from, double until)
{
    fprintf(text->out, "%14s%-*s%*s\n", "", CW_CHART_COLUMNS / 2, CW_SECONDS(from),
            CW_CHART_COLUMNS / 2, CW_SECONDS(until));
}

void cw_print_rest(const struct cw_text *text, size_t all, size_t most)
{
    if (all > most)
        fprintf(text->out, "  ... and %s more; --top %zu shows all\n", CW_NUMBER(all - most), all);
}

static bool is_tensor(const json_t *holding)
{
    return cw_text_is(holding, "kind", cw_memory_id(CW_MEMORY_TENSOR)) ||
           cw_text_is(holding, "kind", cw_memory_id(CW_MEMORY_PINNED_TENSOR));
}

static char *place_of(const json_t *holding)
{
    const char *library = cw_text_at(holding, "library"), *where = cw_text_at(holding, "where");
    if (is_tensor(holding))
        return g_strconcat(where, cw_text_is(holding, "kind", "tensor") ? "" : " (pinned)", NULL);
    return g_strdup_printf("%s%s%s%s%s%s", cw_text_at(holding, "call"), *where ? " at " : "", where,
                           *library ? " [" : "", library, *library ? "]" : "");
}

static json_t *join_by_site(const json_t *holdings)
{
    json_auto_t *rows = json_object();
    json_t *list = json_array();
    CW_EACH (holding, holdings) {
        g_autofree char *place = place_of(holding);
        json_t *row = cw_object_at(rows, place);
        if (!json_object_size(row))
            json_array_append(list, row);
        cw_set_text(row, "place", place);
        cw_set_text(row, "noun", is_tensor(holding) ? "tensor" : "block");
        cw_add_number(row, "bytes", cw_number_at(holding, "bytes"));
        cw_add_number(row, "blocks", cw_number_at(holding, "blocks"));
    }
    cw_json_rank(list, "bytes");
    return list;
}

void cw_print_holdings(const struct cw_text *text, const json_t *holdings, size_t most)
{
    json_auto_t *rows = join_by_site(holdings);
    for (size_t i = 0; i < MIN(most, json_array_size(rows)); i++) {
        const json_t *row = json_array_get(rows, i);
        fprintf(text->out, "%12s %14s  ", CW_SIZE(cw_number_at(row, "bytes")),
                CW_COUNT(cw_number_at(row, "blocks"), cw_text_at(row, "noun")));
        cw_print_plain(text->out, cw_text_at(row, "place"));
        fputc('\n', text->out);
    }
    cw_print_rest(text, json_array_size(rows), most);
}
