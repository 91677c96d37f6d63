#include "report/offline/baseline.h"

#include <string.h>

#include "report/filter.h"
#include "report/offline/identity.h"
#include "report/patterns.h"

enum {
    VERSION = 1
};

/* One entry for each place. Function and file are there for whoever reviews the baseline. */
static json_t *entries_by_place(const json_t *findings, bool with_former)
{
    json_t *entries = json_object();
    g_autoptr(json_t) sources = json_object();
    CW_EACH (finding, findings) {
        g_autofree char *place = cw_finding_place(finding);
        json_t *entry = cw_object_at(entries, place);
        if (!json_object_size(entry)) {
            const json_t *site = json_object_get(finding, "site");
            g_autofree char *source = cw_finding_source_hash(finding, sources);
            g_autofree char *fingerprint = cw_finding_fingerprint(finding);
            cw_set_text(entry, "rule", cw_text_at(finding, "rule"));
            cw_set_text(entry, "call", cw_text_at(finding, "call"));
            cw_set_text(entry, "function", cw_text_at(site, "function"));
            cw_set_text(entry, "file", cw_file_name(cw_text_at(site, "file")));
            cw_set_text(entry, "fingerprint", fingerprint);
            cw_set_text(entry, "source", source);
            if (with_former && cw_finding_has(finding, CW_WAS_API_FAILURE)) {
                g_autofree char *former =
                    cw_finding_fingerprint_as(finding, cw_rule_id(CW_RULE_API_FAILURE));
                cw_set_text(entry, "former_fingerprint", former);
            }
        }
        cw_add_number(entry, "bytes", cw_number_at(finding, "bytes"));
    }
    return entries;
}

/* A fixed order keeps a baseline's history readable. */
static int by_name(const void *left, const void *right)
{
    int order = 0;
    for (const char *const *key =
             (const char *[]){"file", "function", "fingerprint", "source", NULL};
         *key && !order; key++)
        order = strcmp(cw_text_at(*(json_t *const *)left, *key),
                       cw_text_at(*(json_t *const *)right, *key));
    return order;
}

json_t *cw_baseline_of(const json_t *findings)
{
    g_autoptr(json_t) entries = entries_by_place(findings, false);
    json_t *list = json_array(), *entry;
    const char *place;
    json_object_foreach (entries, place, entry)
        json_array_append(list, entry);
    cw_sort_array(list, by_name);
    return json_pack("{si so}", "version", VERSION, "baseline", list);
}

json_t *cw_baseline_parse(const char *bytes, size_t size, const char *path, GError **error)
{
    g_autoptr(json_t) baseline = cw_parse_versioned(bytes, size, path, "baseline", VERSION, error);
    if (!baseline)
        return NULL;
    if (!json_is_array(json_object_get(baseline, "baseline"))) {
        cw_refuse(error, "%s is not a baseline; write one with --write-baseline", path);
        return NULL;
    }
    CW_EACH (entry, json_object_get(baseline, "baseline")) {
        if (!*cw_text_at(entry, "fingerprint")) {
            cw_refuse(error, "%s: entry %zu has no \"fingerprint\"", path, entry_index + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&baseline);
}

json_t *cw_baseline_read(const char *path, GError **error)
{
    size_t size = 0;
    g_autofree char *bytes = cw_read_file(path, &size, error);
    return bytes ? cw_baseline_parse(bytes, size, path, error) : NULL;
}

/* Several places in one function share a fingerprint, so the surest matches are made first. */
enum likeness {
    SAME_SOURCE_AND_SIZE,
    SAME_SOURCE,
    SAME_SIZE,
    SOURCE_UNKNOWN,
    LIKENESS_COUNT
};

static bool is_alike(const json_t *old, const json_t *new, enum likeness likeness)
{
    const char *source = cw_text_at(old, "source");
    bool same_source = *source && cw_text_is(new, "source", source);
    bool same_size = cw_number_at(old, "bytes") == cw_number_at(new, "bytes");
    const bool answers[] = {same_source && same_size, same_source, same_size,
                            !*source || !*cw_text_at(new, "source")};
    return answers[likeness];
}

static bool claim(json_t *candidates, const json_t *entry, enum likeness likeness)
{
    CW_EACH (candidate, candidates)
        if (is_alike(candidate, entry, likeness))
            return !json_array_remove(candidates, candidate_index);
    return false;
}

static json_t *group_by_fingerprint(const json_t *entries)
{
    json_t *groups = json_object();
    CW_EACH (entry, entries) {
        const char *fingerprint = cw_text_at(entry, "fingerprint");
        if (!json_object_get(groups, fingerprint))
            json_object_set_new(groups, fingerprint, json_array());
        json_array_append(json_object_get(groups, fingerprint), entry);
    }
    return groups;
}

json_t *cw_baseline_sift(const json_t *baseline, json_t *findings, json_t *known)
{
    g_autoptr(json_t) unclaimed = group_by_fingerprint(json_object_get(baseline, "baseline"));
    g_autoptr(json_t) unknown = entries_by_place(findings, true);
    const char *key;
    json_t *value;
    void *next;
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        json_object_foreach_safe(unknown, next, key, value)
        {
            if (claim(json_object_get(unclaimed, cw_text_at(value, "fingerprint")), value,
                      likeness) ||
                claim(json_object_get(unclaimed, cw_text_at(value, "former_fingerprint")), value,
                      likeness))
                json_object_del(unknown, key);
        }
    }
    g_autoptr(json_t) all = json_copy(findings);
    json_array_clear(findings);
    CW_EACH (finding, all) {
        g_autofree char *place = cw_finding_place(finding);
        json_array_append(json_object_get(unknown, place) ? findings : known, finding);
    }
    json_t *gone = json_array();
    json_object_foreach (unclaimed, key, value)
        json_array_extend(gone, value);
    return gone;
}
