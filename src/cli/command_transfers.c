#include "analyzers/render/terminal.h"
#include "cli/analyze.h"
#include "cli/cli.h"

static json_t *answer(const struct cw_summary *summary)
{
    return json_incref(summary->transfers);
}

static json_t *csv_rows(json_t *transfers)
{
    return json_incref(json_object_get(transfers, "by_site"));
}

int cw_command_transfers(int argc, char **argv)
{
    const struct cw_analyzer transfers = {
        .description = "Shows the copies over time, and their count, bytes, time and bandwidth.",
        .questions = CW_ASK_TRANSFERS,
        .member = "transfers",
        .answer = answer,
        .print = cw_print_transfers,
        .csv_rows = csv_rows,
        .csv_columns =
            (const char *[]){"direction", "host_memory", "count", "bytes", "call_seconds",
                             "timed_by", "timed_count", "transfer_seconds", "bytes_per_second",
                             "call", "where", NULL},
    };
    return cw_analyze(&transfers, argc, argv);
}
