#include "report/offline/diff.h"

#include <string.h>

#include "model/memory.h"
#include "report/offline/changed_line.h"
#include "report/offline/identity.h"
#include "report/patterns.h"
#include "report/words.h"

enum {
    VERSION = 1,
    ROWS_SHOWN = 20
};

static const char *const sides[] = {"before", "after"};

static uint64_t figure(const json_t *row, int side, const char *member)
{
    return cw_number_at(json_object_get(row, sides[side]), member);
}

static json_t *new_row(const char *what)
{
    return json_pack("{so s{si si} s{si si}}", "what", cw_json_text(what), sides[0], "count", 0,
                     "bytes", 0, sides[1], "count", 0, "bytes", 0);
}

static void add(json_t *row, int side, uint64_t count, uint64_t bytes)
{
    cw_add_number(json_object_get(row, sides[side]), "count", count);
    cw_add_number(json_object_get(row, sides[side]), "bytes", bytes);
}

static void add_by_site(json_t *rows, int side, const json_t *items, const char *what,
                        const char *count)
{
    CW_EACH (item, items) {
        json_t *site = json_object_get(item, "site");
        g_autofree char *key = g_strjoin("\n", cw_text_at(item, what), cw_text_at(item, "call"),
                                         cw_text_at(item, "cache"), cw_text_at(site, "function"),
                                         cw_file_name(cw_text_at(site, "file")), NULL);
        if (!json_object_get(rows, key))
            json_object_set_new(rows, key, new_row(cw_text_at(item, what)));
        json_t *row = json_object_get(rows, key);
        cw_set_text(row, "call", cw_text_at(item, "call"));
        json_object_set(row, "cache", json_object_get(item, "cache"));
        cw_lines_add(cw_object_at(cw_object_at(row, "lines"), sides[side]), site,
                     cw_number_at(item, count), cw_number_at(item, "bytes"));
        add(row, side, cw_number_at(item, count), cw_number_at(item, "bytes"));
    }
}

static uint64_t distance(const json_t *row, const char *member)
{
    uint64_t before = figure(row, 0, member), after = figure(row, 1, member);
    return before > after ? before - after : after - before;
}

static int largest_change_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = CW_COMPARE(distance(b, "bytes"), distance(a, "bytes"));
    return order ? order : CW_COMPARE(distance(b, "count"), distance(a, "count"));
}

static void keep_if_changed(json_t *changes, json_t *row)
{
    if (!distance(row, "count") && !distance(row, "bytes"))
        return;
    bool was = figure(row, 0, "count") || figure(row, 0, "bytes"),
         is = figure(row, 1, "count") || figure(row, 1, "bytes");
    cw_set_text(row, "change", !was ? "new" : !is ? "gone" : "changed");
    json_array_append(changes, row);
}

static json_t *compare_sites(const json_t *before, const json_t *after, const char *what,
                             const char *count)
{
    if (!before || !after)
        return json_null();
    g_autoptr(json_t) rows = json_object();
    add_by_site(rows, 0, before, what, count);
    add_by_site(rows, 1, after, what, count);
    json_t *changes = json_array(), *row;
    const char *key;
    json_object_foreach (rows, key, row) {
        json_t *lines = json_object_get(row, "lines");
        json_object_set(
            row, "site",
            cw_changed_line(json_object_get(lines, sides[0]), json_object_get(lines, sides[1])));
        json_object_del(row, "lines");
        keep_if_changed(changes, row);
    }
    cw_sort_array(changes, largest_change_first);
    return changes;
}

static json_t *compare_findings(const json_t *before, const json_t *after)
{
    g_autoptr(json_t) old = cw_findings_by_line(json_object_get(before, "findings"));
    g_autoptr(json_t) new = cw_findings_by_line(json_object_get(after, "findings"));
    return compare_sites(old, new, "rule", "count");
}

/* The line at which a cache took a segment is only where it ran short. */
static json_t *with_segments_summed(const json_t *holdings, const json_t *caches)
{
    json_t *summed = holdings ? json_array() : NULL;
    CW_EACH (holding, holdings) {
        json_t *copy = json_copy(holding);
        if (json_object_get(caches, cw_text_at(holding, "library")))
            json_object_update_new(
                copy, json_pack("{sn sO}", "site", "cache", json_object_get(holding, "library")));
        json_array_append_new(summed, copy);
    }
    return summed;
}

static json_t *compare_peaks(const json_t *before, const json_t *after)
{
    g_autoptr(json_t) caches = json_object(); /* whose tensors are known */
    for (int side = 0; side < 2; side++)
        CW_EACH (holding, side ? after : before)
            if (cw_text_is(holding, "kind", cw_memory_id(CW_MEMORY_TENSOR)) ||
                cw_text_is(holding, "kind", cw_memory_id(CW_MEMORY_PINNED_TENSOR)))
                json_object_set_new(caches, cw_text_at(holding, "call"), json_true());
    g_autoptr(json_t) old = with_segments_summed(before, caches);
    g_autoptr(json_t) new = with_segments_summed(after, caches);
    return compare_sites(old, new, "kind", "blocks");
}

static void compare_total(json_t *changes, const char *what, const json_t *before,
                          const json_t *after, const char *count, const char *bytes)
{
    g_autoptr(json_t) row = new_row(what);
    add(row, 0, cw_number_at(before, count), cw_number_at(before, bytes));
    add(row, 1, cw_number_at(after, count), cw_number_at(after, bytes));
    keep_if_changed(changes, row);
}

static json_t *compare_totals(const json_t *before, const json_t *after)
{
    static const char *const totals[][3] = {
        {"errors", "errors", ""},
        {"warnings", "warnings", ""},
        {"calls", "calls", ""},
        {"leaked", "leaked_blocks", "leaked_bytes"},
        {"peak_device", "", "peak_device_bytes"},
        {"peak_managed", "", "peak_managed_bytes"},
        {"peak_pinned", "", "peak_pinned_bytes"},
        {"peak_tensor", "", "peak_tensor_bytes"},
    };
    json_t *changes = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        compare_total(changes, totals[i][0], before, after, totals[i][1], totals[i][2]);
    compare_total(changes, "allocations", json_object_get(before, "allocations"),
                  json_object_get(after, "allocations"), "count", "bytes");
    for (int direction = 0; direction < CW_DIRECTION_COUNT; direction++) {
        const char *id = cw_direction_id(direction);
        compare_total(changes, id, json_object_get(json_object_get(before, "transfers"), id),
                      json_object_get(json_object_get(after, "transfers"), id), "count", "bytes");
    }
    return changes;
}

json_t *cw_diff(const struct cw_diff_side *before, const struct cw_diff_side *after)
{
    json_t *gaps = json_array();
    for (int side = 0; side < 2; side++)
        CW_EACH (gap, json_object_get((side ? after : before)->report, "gaps"))
            cw_add_sentence(gaps, "%s run: %s", side ? "Second" : "First", json_string_value(gap));
    return json_pack("{si sb so so so so so}", "version", VERSION, "complete",
                     !json_array_size(gaps), "gaps", gaps, "totals",
                     compare_totals(json_object_get(before->report, "summary"),
                                    json_object_get(after->report, "summary")),
                     "findings", compare_findings(before->report, after->report), "at_peak",
                     compare_peaks(before->at_peak, after->at_peak), "transfers",
                     compare_sites(before->transfers, after->transfers, "direction", "count"));
}

static void print_row(const struct cw_text *text, const json_t *row)
{
    g_autoptr(GString) change = g_string_new("");
    uint64_t before = figure(row, 0, "bytes"), after = figure(row, 1, "bytes");
    if (before != after)
        g_string_append_printf(change, "%s -> %s (%c%s)", CW_SIZE(before), CW_SIZE(after),
                               after > before ? '+' : '-', CW_SIZE(distance(row, "bytes")));
    if (distance(row, "count"))
        g_string_append_printf(change, "%s%s -> %s", change->len ? ", count " : "count ",
                               CW_NUMBER(figure(row, 0, "count")),
                               CW_NUMBER(figure(row, 1, "count")));
    g_autofree char *what = g_strdelimit(g_strdup(cw_text_at(row, "what")), "_", ' ');
    bool has_site = json_object_get(row, "call");
    fprintf(text->out, "  %-*s", has_site ? 9 : 0, has_site ? cw_text_at(row, "change") : "");
    cw_print_plain(text->out, what);
    fprintf(text->out, ": %s\n", change->str);
    if (has_site) {
        fprintf(text->out, "%11s", "");
        cw_print_plain(text->out, cw_text_at(row, "call"));
        if (json_object_get(row, "cache")) {
            fputs(" for the cache of ", text->out);
            cw_print_plain(text->out, cw_text_at(row, "cache"));
        } else {
            fputs(*cw_text_at(row, "call") ? " at " : "at ", text->out);
            cw_print_frame(text, json_object_get(row, "site"));
        }
        fputc('\n', text->out);
    }
}

void cw_print_diff(const struct cw_text *text, const json_t *diff)
{
    static const char *const sections[][2] = {{"totals", "Totals"},
                                              {"findings", "Findings"},
                                              {"at_peak", "Live at the peak"},
                                              {"transfers", "Transfers"}};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const json_t *rows = json_object_get(diff, sections[i][0]);
        size_t count = json_array_size(rows);
        fprintf(text->out, "%s%s\n", sections[i][1],
                count                ? ":"
                : json_is_null(rows) ? ": not compared, since a run has no trace"
                                     : ": no change");
        for (size_t row = 0; row < MIN(count, ROWS_SHOWN); row++)
            print_row(text, json_array_get(rows, row));
        if (count > ROWS_SHOWN)
            fprintf(text->out, "  ... and %zu more, which --json lists\n", count - ROWS_SHOWN);
    }
    CW_EACH (gap, json_object_get(diff, "gaps"))
        cw_print_note(text, json_string_value(gap), true);
}
