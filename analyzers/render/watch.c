#include "analyzers/render/watch.h"

#include <string.h>

#include "analyzers/read/sites.h"

enum {
    LATEST = CW_CHART_COLUMNS - 1,
    RATE_MICROSECONDS = 4000000, /* processes write their totals only once a second */
    HEADLINES = 5
};

static uint64_t live_bytes(const json_t *report, const char *key)
{
    uint64_t bytes = 0;
    CW_EACH (process, json_object_get(report, "processes")) {
        if (cw_text_is(process, "ending", "running"))
            bytes += cw_number_at(json_object_get(process, "summary"), key);
    }
    return bytes;
}

static void take_sample(struct cw_watch *watch, const json_t *report)
{
    const json_t *summary = json_object_get(report, "summary");
    memmove(watch->samples, watch->samples + 1, LATEST * sizeof *watch->samples);
    struct cw_watch_sample *sample = &watch->samples[LATEST];
    sample->microseconds = g_get_monotonic_time();
    sample->live_bytes = live_bytes(report, "live_device_bytes");
    for (enum cw_direction way = 0; way < CW_DIRECTION_COUNT; way++)
        sample->copied[way] = cw_number_at(
            json_object_get(json_object_get(summary, "transfers"), cw_direction_id(way)), "bytes");
    watch->looks++;
}

static const struct cw_watch_sample *oldest_sample(const struct cw_watch *watch)
{
    return &watch->samples[CW_CHART_COLUMNS - MIN(watch->looks, CW_CHART_COLUMNS)];
}

static void print_chart(const struct cw_watch *watch)
{
    uint64_t values[CW_CHART_COLUMNS];
    for (int i = 0; i < CW_CHART_COLUMNS; i++)
        values[i] = watch->samples[i].live_bytes;
    cw_print_columns(&watch->text, values, false);
}

static void print_transfers(const struct cw_watch *watch)
{
    const struct cw_watch_sample *now = &watch->samples[LATEST], *then = oldest_sample(watch);
    while (then + 1 < now && now->microseconds - then[1].microseconds >= RATE_MICROSECONDS)
        then++;
    double seconds = (double)(now->microseconds - then->microseconds) / 1e6;
    for (enum cw_direction way = 0; way < CW_DIRECTION_COUNT; way++) {
        if (!now->copied[way])
            continue;
        fprintf(watch->text.out, "  Copied: %s %s", CW_SIZE(now->copied[way]),
                CW_WAY(cw_direction_id(way)));
        if (seconds > 0 && now->copied[way] >= then->copied[way])
            fprintf(watch->text.out, ", now %s",
                    CW_RATE((double)(now->copied[way] - then->copied[way]) / seconds));
        fputc('\n', watch->text.out);
    }
}

static void print_sites(const struct cw_watch *watch, const json_t *report)
{
    json_auto_t *holdings = json_array();
    CW_EACH (process, json_object_get(report, "processes")) {
        if (!cw_text_is(process, "ending", "running"))
            continue;
        CW_EACH (holding, json_object_get(process, "holdings")) {
            g_autofree char *label = cw_frame_label(json_object_get(holding, "site"));
            json_t *row = json_copy(holding);
            cw_set_text(row, "where", label);
            json_array_append_new(holdings, row);
        }
    }
    cw_print_holdings(&watch->text, holdings, watch->most);
}

static void print_headlines(const struct cw_watch *watch, const json_t *findings)
{
    for (size_t i = 0; i < MIN(json_array_size(findings), HEADLINES); i++) {
        const json_t *finding = json_array_get(findings, i);
        g_autofree char *label = cw_frame_label(json_object_get(finding, "site"));
        g_autofree char *line = g_strdup_printf("%s: %s, at %s (%s)", cw_text_at(finding, "rule"),
                                                cw_text_at(finding, "message"), label,
                                                CW_COUNT(cw_number_at(finding, "count"), "time"));
        cw_print_label(&watch->text,
                       cw_text_is(finding, "severity", "error") ? "error" : "warning");
        cw_print_plain(watch->text.out, line);
        fputc('\n', watch->text.out);
    }
}

static void print_new_findings(struct cw_watch *watch, const json_t *findings)
{
    if (!watch->told)
        watch->told = json_object();
    CW_EACH (finding, findings) {
        g_autofree char *key = json_dumps(json_object_get(finding, "stack"), JSON_ENCODE_ANY);
        json_t *rules = cw_object_at(watch->told, key ? key : "");
        if (json_object_get(rules, cw_text_at(finding, "rule")))
            continue;
        json_object_set_new(rules, cw_text_at(finding, "rule"), json_true());
        cw_print_finding(&watch->text, finding);
        cw_print_finding_end(&watch->text, finding);
    }
}

void cw_watch_show(struct cw_watch *watch, const json_t *report, bool running)
{
    FILE *out = watch->text.out;
    const json_t *summary = json_object_get(report, "summary");
    take_sample(watch, report);
    fputs(watch->redraws ? "\033[H\033[J" : watch->looks > 1 ? "\n" : "", out);
    g_autoptr(GDateTime) clock = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(clock, "%T");
    fprintf(out, "%s %s: ", time, running ? "running" : "ended");
    cw_print_counts(&watch->text, summary);
    fputc('\n', out);
    if (running) {
        fprintf(out, "  Live:   %s on the device (peak %s), %s managed, %s pinned\n",
                CW_SIZE(watch->samples[LATEST].live_bytes),
                CW_SIZE(cw_number_at(summary, "peak_device_bytes")),
                CW_SIZE(live_bytes(report, "live_managed_bytes")),
                CW_SIZE(live_bytes(report, "live_pinned_bytes")));
        if (cw_number_at(summary, "peak_tensor_bytes"))
            fprintf(out, "          %s of the device's in tensors (peak %s)\n",
                    CW_SIZE(live_bytes(report, "live_tensor_bytes")),
                    CW_SIZE(cw_number_at(summary, "peak_tensor_bytes")));
        print_transfers(watch);
        if (watch->redraws)
            print_chart(watch);
        print_sites(watch, report);
    } else {
        cw_print_totals(&watch->text, summary);
        CW_EACH (gap, json_object_get(report, "gaps"))
            cw_print_note(&watch->text, json_string_value(gap), true);
    }
    if (watch->redraws && running)
        print_headlines(watch, json_object_get(report, "findings"));
    else
        print_new_findings(watch, json_object_get(report, "findings"));
}

void cw_watch_clear(struct cw_watch *watch)
{
    json_decref(watch->told);
}
