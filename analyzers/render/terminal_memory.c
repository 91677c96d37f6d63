#include "analyzers/render/terminal.h"

enum {
    PROCESSES_IN_FULL = 3
};

/* Each column shows its highest moment, so that no peak falls between two. */
static void print_history(const struct cw_text *text, const json_t *history)
{
    double from = cw_real_at(json_array_get(history, 0), "seconds");
    double until = cw_real_at(json_array_get(history, json_array_size(history) - 1), "seconds");
    uint64_t values[CW_CHART_COLUMNS] = {0}, level = 0;
    int column = 0;
    CW_EACH (sample, history) {
        double part = until > from ? (cw_real_at(sample, "seconds") - from) / (until - from) : 1;
        while (column + 1 < CW_CHART_COLUMNS && column + 1 <= part * CW_CHART_COLUMNS)
            values[++column] = level;
        level = cw_number_at(sample, "bytes");
        values[column] = MAX(values[column], level);
    }
    cw_print_columns(text, values, false);
    cw_print_time_axis(text, from, until);
}

/* The line at which a cache took a segment says little, once its tensors are listed. */
static void print_holders(const struct cw_text *text, const json_t *holdings, size_t most,
                          bool segments_summed)
{
    json_auto_t *rows = json_array();
    CW_EACH (holding, holdings) {
        json_t *row = json_copy(holding);
        if (segments_summed && *cw_text_at(row, "library"))
            json_object_del(row, "where");
        json_array_append_new(rows, row);
    }
    cw_print_holdings(text, rows, most);
}

static void print_usage(const struct cw_text *text, const json_t *usage, size_t most,
                        bool segments_summed)
{
    cw_print_heading(text, "%s: peak %s at %s, %s at the end", cw_text_at(usage, "title"),
                     CW_SIZE(cw_number_at(usage, "peak_bytes")),
                     CW_SECONDS(cw_real_at(usage, "peak_seconds")),
                     CW_SIZE(cw_number_at(usage, "final_bytes")));
    print_history(text, json_object_get(usage, "history"));
    const json_t *reserved = json_object_get(usage, "reserved");
    if (reserved)
        fprintf(text->out, "  Reserved by the cache: %s at that peak, %s at most, %s at the end\n",
                CW_SIZE(cw_number_at(usage, "reserved_at_peak_bytes")),
                CW_SIZE(cw_number_at(reserved, "peak_bytes")),
                CW_SIZE(cw_number_at(reserved, "final_bytes")));
    fputs("  Held at the peak:\n", text->out);
    print_holders(text, json_object_get(usage, "at_peak"), most, segments_summed);
    if (json_array_size(json_object_get(usage, "at_end"))) {
        fputs("  Live at the end:\n", text->out);
        cw_print_holdings(text, json_object_get(usage, "at_end"), most);
    }
    fputc('\n', text->out);
}

static void print_growth(const struct cw_text *text, const json_t *growth)
{
    if (json_array_size(growth))
        cw_print_heading(text, "Kept growing");
    CW_EACH (finding, growth) {
        const char *where = cw_text_at(finding, "where");
        g_autofree char *line =
            g_strdup_printf("%s%s%s", where, *where ? ": " : "", cw_text_at(finding, "message"));
        fprintf(text->out, "%12s  ", CW_SIZE(cw_number_at(finding, "bytes")));
        cw_print_plain(text->out, line);
        fputc('\n', text->out);
    }
}

static void print_list(const struct cw_text *text, const json_t *holdings, const char *title,
                       size_t most, bool segments_summed)
{
    if (!json_array_size(holdings))
        return;
    cw_print_heading(text, "%s", title);
    print_holders(text, holdings, most, segments_summed);
}

static void print_process(const struct cw_text *text, const json_t *process, size_t most)
{
    cw_print_heading(text, "%s: %s", cw_text_at(process, "title"), cw_text_at(process, "command"));
    fputc('\n', text->out);
    bool has_tensors = false;
    CW_EACH (usage, json_object_get(process, "usage"))
        has_tensors |= json_object_get(usage, "reserved") != NULL;
    CW_EACH (usage, json_object_get(process, "usage"))
        print_usage(text, usage, most, has_tensors);
    if (!json_array_size(json_object_get(process, "usage")))
        fputs("It allocated no memory, or none that the filters take.\n", text->out);
    g_autofree char *leaked =
        g_strdup_printf("Never freed: %s in %s", CW_SIZE(cw_number_at(process, "leaked_bytes")),
                        CW_COUNT(cw_number_at(process, "leaked_blocks"), "block"));
    print_list(text, json_object_get(process, "leaks"), leaked, most, false);
    const json_t *growth = json_object_get(process, "growth");
    print_growth(text, growth);
    if (cw_flag_at(process, "leaks_judged") && !cw_number_at(process, "leaked_blocks") &&
        !json_array_size(growth))
        cw_print_heading(text, "No leaks");
    print_list(text, json_object_get(process, "still_live"),
               "Still live (not judged as leaks: the trace does not show a whole, normal run)",
               most, false);
    print_list(text, json_object_get(process, "held_by_libraries"),
               "Held by libraries (their own, not leaks)", most, has_tensors);
}

static void print_ranking(const struct cw_text *text, const json_t *processes, size_t most)
{
    cw_print_heading(text, "%12s %14s", "Device peak", "Never freed");
    for (size_t i = 0; i < MIN(most, json_array_size(processes)); i++) {
        const json_t *process = json_array_get(processes, i);
        fprintf(text->out, "%12s %14s  ", CW_SIZE(cw_number_at(process, "peak_device_bytes")),
                cw_flag_at(process, "leaks_judged") ? CW_SIZE(cw_number_at(process, "leaked_bytes"))
                                                    : "not judged");
        cw_print_plain(text->out, cw_text_at(process, "title"));
        fputc('\n', text->out);
    }
    cw_print_rest(text, json_array_size(processes), most);
}

void cw_print_memory(const struct cw_text *text, const json_t *processes, size_t most)
{
    size_t count = json_array_size(processes);
    if (count > 1)
        print_ranking(text, processes, most);
    for (size_t i = 0; i < MIN(count, PROCESSES_IN_FULL); i++) {
        fputs(count > 1 ? "\n" : "", text->out);
        print_process(text, json_array_get(processes, i), most);
    }
    if (count > PROCESSES_IN_FULL)
        fputs("\nFor another process, add --process PID.\n", text->out);
}
