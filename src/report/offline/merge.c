#include "report/offline/merge.h"

#include <string.h>

#include "report/offline/identity.h"
#include "report/offline/journals.h"
#include "report/offline/names_file.h"
#include "report/records.h"
#include "report/words.h"

enum {
    OUTLIER_PROCESSES_MIN = 3,
    OUTLIER_BYTES_MIN = 1 << 20
};

static void add_process_to(json_t *finding, const json_t *process, size_t index)
{
    json_t *processes = json_object_get(finding, "processes"),
           *ranks = json_object_get(finding, "ranks");
    json_t *rank = json_object_get(process, "rank");
    g_autoptr(json_t) number = cw_json_number(index);
    if (!json_equal(json_array_get(processes, json_array_size(processes) - 1), number))
        json_array_append(processes, number);
    if (json_is_integer(rank) &&
        !json_equal(json_array_get(ranks, json_array_size(ranks) - 1), rank))
        json_array_append(ranks, rank);
}

static void add_figures(json_t *sum, const json_t *part)
{
    for (const char *const *key = (const char *[]){"count", "bytes", "blocks", NULL}; *key; key++)
        if (json_object_get(part, *key))
            cw_add_number(sum, *key, cw_number_at(part, *key));
}

static void merge_line(json_t *lines, json_t *line)
{
    CW_EACH (known, lines) {
        if (cw_agree_on(known, line, "stack")) {
            add_figures(known, line);
            return;
        }
    }
    json_array_append(lines, line);
}

static void merge_finding(json_t *report, GHashTable *known, json_t *finding, const json_t *process,
                          size_t index)
{
    char *key = cw_finding_stack_key(finding);
    json_t *first = g_hash_table_lookup(known, key);
    if (first) {
        g_free(key);
        add_figures(first, finding);
        CW_EACH (line, json_object_get(finding, "lines"))
            merge_line(json_object_get(first, "lines"), line);
    } else {
        g_hash_table_insert(known, key, first = finding);
        json_object_update_new(first, json_pack("{s[] s[]}", "processes", "ranks"));
        g_autofree char *fingerprint = cw_finding_fingerprint(first);
        cw_set_text(first, "fingerprint", fingerprint);
        json_array_append(
            json_object_get(report, cw_finding_is_muted(first) ? "suppressed" : "findings"), first);
    }
    add_process_to(first, process, index);
}

static void take_findings(json_t *report, GHashTable *known, json_t *process, size_t index,
                          struct cw_policy *policy)
{
    json_t *summary = json_object_get(process, "summary");
    cw_set_number(summary, "leaked_bytes", 0);
    cw_set_number(summary, "leaked_blocks", 0);
    CW_EACH (finding, json_object_get(process, "findings")) {
        bool is_leak = cw_finding_has(finding, CW_IS_LEAK);
        uint64_t bytes = cw_number_at(finding, "bytes"), blocks = cw_number_at(finding, "blocks");
        const char *owner = is_leak ? cw_policy_owner(policy, finding) : NULL;
        if (owner) {
            cw_add_to_library(cw_array_at(summary, "libraries"), owner, bytes, blocks);
            continue;
        }
        cw_filter_apply(&policy->filter, finding);
        if (is_leak && !cw_finding_is_muted(finding)) {
            cw_add_number(summary, "leaked_bytes", bytes);
            cw_add_number(summary, "leaked_blocks", blocks);
        }
        merge_finding(report, known, finding, process, index);
    }
    json_object_del(process, "findings");
}

static void take_notes(json_t *report, json_t *process)
{
    CW_EACH (note, json_object_get(process, "notes")) {
        const char *text = cw_text_at(note, "text");
        cw_add_sentence(json_object_get(report, cw_flag_at(note, "gap") ? "gaps" : "notes"), "%s",
                        text);
        cw_set_text(json_object_get(report, "printed_notes"), text, cw_text_at(note, "printed_to"));
    }
    json_object_del(process, "notes");
    g_autofree char *label = cw_process_label(process);
    if (cw_text_is(process, "ending", "context-lost"))
        cw_add_sentence(json_object_get(report, "notes"),
                        "An error killed a CUDA context of %s, so its live blocks on that device "
                        "were not judged as leaks.",
                        label);
    if (cw_text_is(process, "ending", "terminated"))
        cw_add_sentence(json_object_get(report, "notes"),
                        "Leaks were not judged in %s, which its own job ended with a signal.",
                        label);
}

static void add_note(void *report, const char *text)
{
    cw_add_sentence(json_object_get(report, "notes"), "%s", text);
}

/* A status file has addresses only, since writing it must cost the program no symbols. */
static void name_holdings(json_t *report)
{
    char error[64];
    struct cw_symbols_config config = {
        .debuginfo = cuwarden_debuginfo, .note = add_note, .data = report};
    CW_EACH (process, json_object_get(report, "processes"))
        if (json_object_get(process, "holdings"))
            config.recorded_until =
                MAX(config.recorded_until, (time_t)cw_number_at(process, "time"));
    if (!config.recorded_until)
        return;
    struct cw_symbols *symbols = cw_symbols_open(&config, error, sizeof error);
    CW_EACH (run, json_object_get(report, "runs"))
        if (symbols)
            cw_names_file_read(cw_text_at(run, "path"), symbols);
    CW_EACH (process, json_object_get(report, "processes")) {
        CW_EACH (holding, json_object_get(process, "holdings")) {
            struct cw_frames *frames =
                symbols ? cw_raw_stack_frames(json_object_get(holding, "addresses"), symbols)
                        : NULL;
            json_object_del(holding, "addresses");
            cw_set_stack(holding, frames);
            free(frames);
        }
    }
    cw_symbols_close(symbols);
}

/* Peaks of different processes fall at different times, and often on different devices. */
static void add_totals(json_t *sum, json_t *part)
{
    const char *key;
    json_t *value;
    json_object_foreach (part, key, value) {
        if (json_is_object(value) && json_is_object(json_object_get(sum, key)))
            add_totals(json_object_get(sum, key), value);
        else if (json_is_integer(json_object_get(sum, key)) && g_str_has_prefix(key, "peak_"))
            cw_set_number(sum, key, MAX(cw_number_at(sum, key), cw_number_at(part, key)));
        else if (json_is_integer(json_object_get(sum, key)))
            cw_add_number(sum, key, cw_number_at(part, key));
    }
}

uint64_t cw_transfer_total(const json_t *summary, const char *member)
{
    uint64_t total = 0;
    for (int direction = 0; direction < CW_DIRECTION_COUNT; direction++)
        total += cw_number_at(
            json_object_get(json_object_get(summary, "transfers"), cw_direction_id(direction)),
            member);
    return total;
}

static uint64_t measure(const json_t *process, const char *name)
{
    const json_t *summary = json_object_get(process, "summary");
    return strcmp(name, "transfer_bytes") ? cw_number_at(summary, name)
                                          : cw_transfer_total(summary, "bytes");
}

static int by_size(const void *left, const void *right)
{
    return CW_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Ranks do the same work, so one that is half as large again as the median is worth a look. */
static void find_outliers(const json_t *processes, const char *name, json_t *outliers)
{
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(uint64_t));
    CW_EACH (process, processes)
        if (json_is_integer(json_object_get(process, "rank")))
            g_array_append_vals(sizes, &(uint64_t){measure(process, name)}, 1);
    if (sizes->len < OUTLIER_PROCESSES_MIN)
        return;
    g_array_sort(sizes, by_size);
    uint64_t median = g_array_index(sizes, uint64_t, sizes->len / 2);
    uint64_t margin = MAX(median / 2, strcmp(name, "leaked_bytes") ? OUTLIER_BYTES_MIN : 1);
    CW_EACH (process, processes) {
        uint64_t size = measure(process, name);
        if (json_is_integer(json_object_get(process, "rank")) && size > median &&
            size - median >= margin)
            json_array_append_new(outliers, json_pack("{so sO ss so so}", "process",
                                                      cw_json_number(process_index), "rank",
                                                      json_object_get(process, "rank"), "measure",
                                                      name, "bytes", cw_json_number(size), "median",
                                                      cw_json_number(median)));
    }
}

static int largest_first(const void *left, const void *right)
{
    return CW_COMPARE(cw_number_at(*(json_t *const *)right, "bytes"),
                      cw_number_at(*(json_t *const *)left, "bytes"));
}

/* Errors first, and among them leaks last, since other mistakes often cause those. */
static int by_importance(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = cw_text_is(b, "severity", "error") - cw_text_is(a, "severity", "error");
    order = order ? order : cw_finding_has(a, CW_IS_LEAK) - cw_finding_has(b, CW_IS_LEAK);
    order = order ? order
                  : CW_COMPARE(json_array_size(json_object_get(a, "processes")),
                               json_array_size(json_object_get(b, "processes")));
    return order ? order : largest_first(left, right);
}

void cw_merge_processes(json_t *report, struct cw_policy *policy)
{
    json_t *summary = json_object_get(report, "summary"),
           *processes = json_object_get(report, "processes");
    json_object_update_missing_new(summary, cw_totals_json(&(struct cw_totals){0}));
    json_object_update_missing_new(
        summary, json_pack("{si si si}", "lost_events", 0, "leaked_bytes", 0, "leaked_blocks", 0));
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *libraries = cw_array_at(summary, "libraries"), *outliers = json_array();
    CW_EACH (process, processes) {
        take_findings(report, known, process, process_index, policy);
        take_notes(report, process);
        add_totals(summary, json_object_get(process, "summary"));
        CW_EACH (library, cw_array_at(json_object_get(process, "summary"), "libraries"))
            cw_add_to_library(libraries, cw_text_at(library, "name"),
                              cw_number_at(library, "bytes"), cw_number_at(library, "blocks"));
    }
    name_holdings(report);
    cw_sort_array(json_object_get(report, "findings"), by_importance);
    cw_set_number(summary, "processes", json_array_size(processes));
    for (const char *const *name =
             (const char *[]){"peak_device_bytes", "leaked_bytes", "transfer_bytes", NULL};
         *name; name++)
        find_outliers(processes, *name, outliers);
    cw_sort_array(outliers, largest_first);
    json_object_set_new(summary, "outliers", outliers);
}
