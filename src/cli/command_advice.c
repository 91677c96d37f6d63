#include "analyzers/render/terminal.h"
#include "cli/analyze.h"
#include "cli/cli.h"

static json_t *answer(const struct cw_summary *summary)
{
    return json_incref(summary->advice);
}

static void print(const struct cw_text *text, const json_t *advice, size_t most)
{
    cw_advice_print(text->out, advice, most);
    cw_print_rest(text, json_array_size(advice), most);
    if (!json_array_size(advice))
        fputs("No advice. Only a run with --hash-payloads shows data that is sent twice.\n",
              text->out);
}

int cw_command_advice(int argc, char **argv)
{
    const struct cw_analyzer advice = {
        .description = "Ranks the changes that would save the most time or memory.",
        .questions = CW_ASK_ADVICE,
        .member = "advice",
        .answer = answer,
        .print = print,
        .csv_rows = json_incref,
        .csv_columns = (const char *[]){"kind", "share", "saved_seconds", "saved_transfer_bytes",
                                        "saved_memory_bytes", "count", "bytes", "call", "where",
                                        "remedy", NULL},
    };
    return cw_analyze(&advice, argc, argv);
}
