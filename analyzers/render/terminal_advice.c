#include "analyzers/render/terminal.h"

static void print_saving(FILE *out, const json_t *item)
{
    double percent = 100 * cw_real_at(item, "share");
    if (cw_number_at(item, "saved_memory_bytes")) {
        fprintf(out, "  Would save %s of device memory (%.0f%% of the peak).",
                CW_SIZE(cw_number_at(item, "saved_memory_bytes")), percent);
    } else {
        fprintf(out, "  Would save about %s (%.*f%% of the run)",
                CW_SECONDS(cw_real_at(item, "saved_seconds")), percent < 1, percent);
        if (cw_number_at(item, "saved_transfer_bytes"))
            fprintf(out, " and %s of transfers",
                    CW_SIZE(cw_number_at(item, "saved_transfer_bytes")));
        fputc('.', out);
    }
    if (cw_number_at(item, "process_count") > 1)
        fprintf(out, " That is the sum over %s processes.",
                CW_NUMBER(cw_number_at(item, "process_count")));
    if (json_object_get(item, "assumes"))
        fprintf(out, " %s", cw_text_at(item, "assumes"));
    fputc('\n', out);
}

size_t cw_advice_worth_offering(const json_t *advice)
{
    size_t count = 0;
    while (cw_real_at(json_array_get(advice, count), "share") >= 0.001)
        count++;
    return count;
}

void cw_advice_print(FILE *out, const json_t *advice, size_t most)
{
    g_autofree char *here = g_get_current_dir();
    struct cw_text text = {out, cw_wants_colour(fileno(out)), here};
    for (size_t i = 0; i < MIN(most, json_array_size(advice)); i++) {
        const json_t *item = json_array_get(advice, i);
        fprintf(out, "cuwarden: %sadvice:%s %s: ", text.colour ? "\033[1;36m" : "",
                text.colour ? "\033[0m" : "", cw_text_at(item, "kind"));
        cw_print_plain(out, cw_text_at(item, "call"));
        fprintf(out, ": %s\n", cw_text_at(item, "message"));
        cw_print_stack(&text, json_object_get(item, "stack"), json_object_get(item, "site"));
        print_saving(out, item);
        fprintf(out, "  %s\n", cw_text_at(item, "remedy"));
    }
}
