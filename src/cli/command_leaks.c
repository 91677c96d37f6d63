#include "analyzers/render/terminal.h"
#include "cli/analyze.h"
#include "cli/cli.h"

static json_t *answer(const struct cw_summary *summary)
{
    return cw_summary_processes(summary, false);
}

static void add_rows(json_t *rows, json_t *process, const char *table, const json_t *holdings)
{
    CW_EACH (holding, holdings) {
        json_t *row = json_pack(
            "{ss sO sO sO}", "table", table, "host", json_object_get(process, "host"), "pid",
            json_object_get(process, "pid"), "rank", json_object_get(process, "rank"));
        json_object_update(row, holding);
        json_array_append_new(rows, row);
    }
}

static json_t *csv_rows(json_t *processes)
{
    static const char *const tables[] = {"leaks", "still_live", "held_by_libraries"};
    json_t *rows = json_array();
    CW_EACH (process, processes) {
        CW_EACH (usage, json_object_get(process, "usage")) {
            add_rows(rows, process, "at_peak", json_object_get(usage, "at_peak"));
            add_rows(rows, process, "at_end", json_object_get(usage, "at_end"));
        }
        for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
            add_rows(rows, process, tables[i], json_object_get(process, tables[i]));
    }
    return rows;
}

int cw_command_leaks(int argc, char **argv)
{
    const struct cw_analyzer leaks = {
        .description =
            "Shows live memory over time, who held it at the peak, and what was never freed.",
        .questions = CW_ASK_MEMORY,
        .member = "memory",
        .answer = answer,
        .print = cw_print_memory,
        .csv_rows = csv_rows,
        .csv_columns = (const char *[]){"table", "host", "pid", "rank", "device", "kind", "bytes",
                                        "blocks", "call", "where", "library", NULL},
    };
    return cw_analyze(&leaks, argc, argv);
}
