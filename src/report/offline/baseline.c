#include "report/offline/baseline.h"

#include <string.h>

#include "report/filter.h"
#include "report/lines.h"
#include "report/offline/identity.h"
#include "report/patterns.h"

enum {
    VERSION = 1
};

/* In a fixed order, and each once. */
static void add_mistake(json_t *entry, uint64_t hash)
{
    if (!hash)
        return;
    g_autofree char *text = g_strdup_printf("%016" G_GINT64_MODIFIER "x", hash);
    json_t *mistakes = cw_array_at(entry, "mistakes");
    size_t place = 0;
    CW_EACH (mistake, mistakes)
        place += g_strcmp0(json_string_value(mistake), text) < 0;
    if (g_strcmp0(json_string_value(json_array_get(mistakes, place)), text))
        json_array_insert_new(mistakes, place, json_string(text));
}

/* An entry that lists no mistakes accepts any at its place. */
static bool accepts(const json_t *entry, const json_t *finding)
{
    const json_t *mistakes = json_object_get(entry, "mistakes");
    CW_EACH (mistake, mistakes)
        if (json_is_string(mistake) &&
            cw_mistake_hash_covers(g_ascii_strtoull(json_string_value(mistake), NULL, 16), finding))
            return true;
    return entry && !mistakes;
}

/* One entry for each place. Function and file are there for whoever reviews the baseline. */
static json_t *entries_by_place(const json_t *findings, bool to_match)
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
            if (to_match && cw_finding_has(finding, CW_WAS_API_FAILURE)) {
                g_autofree char *former =
                    cw_finding_fingerprint_as(finding, cw_rule_id(CW_RULE_API_FAILURE));
                cw_set_text(entry, "former_fingerprint", former);
            }
        }
        cw_add_number(entry, "bytes", cw_number_at(finding, "bytes"));
        if (to_match)
            json_array_append(cw_array_at(entry, "findings"), finding);
        else
            add_mistake(entry, cw_mistake_hash(finding));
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

static size_t count_accepted(const json_t *old, const json_t *new)
{
    size_t count = 0;
    CW_EACH (finding, json_object_get(new, "findings"))
        count += accepts(old, finding);
    return count;
}

/* Of the candidates that are alike, takes out the one that accepts the most; NULL if none does. */
static json_t *claim(json_t *candidates, const json_t *entry, enum likeness likeness)
{
    size_t best = 0, most = 0, all = json_array_size(json_object_get(entry, "findings"));
    CW_EACH (candidate, candidates) {
        size_t count = is_alike(candidate, entry, likeness) ? count_accepted(candidate, entry) : 0;
        best = count > most ? candidate_index : best;
        most = MAX(most, count);
        if (most == all)
            break;
    }
    json_t *claimed = most ? json_incref(json_array_get(candidates, best)) : NULL;
    if (claimed)
        json_array_remove(candidates, best);
    return claimed;
}

static json_t *group_by_fingerprint(const json_t *entries)
{
    json_t *groups = json_object();
    CW_EACH (entry, entries)
        json_array_append(cw_array_at(groups, cw_text_at(entry, "fingerprint")), entry);
    return groups;
}

/* The baseline's entry for each place that has one. */
static json_t *match_places(json_t *unclaimed, const json_t *findings)
{
    g_autoptr(json_t) lines = cw_findings_by_line(findings);
    g_autoptr(json_t) entries = entries_by_place(lines, true);
    json_t *matches = json_object(), *entry;
    const char *place;
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        json_object_foreach (entries, place, entry) {
            for (const char *const *key =
                     (const char *[]){"fingerprint", "former_fingerprint", NULL};
                 *key && !json_object_get(matches, place); key++)
                json_object_set_new(
                    matches, place,
                    claim(json_object_get(unclaimed, cw_text_at(entry, *key)), entry, likeness));
        }
    }
    return matches;
}

/* A finding of which only some lines are known is left with the others. */
static bool is_known(const json_t *matches, json_t *finding)
{
    g_autoptr(json_t) lines = cw_finding_by_line(finding);
    bool any = false;
    CW_EACH (line, lines) {
        g_autofree char *place = cw_finding_place(line);
        if (accepts(json_object_get(matches, place), line)) {
            cw_finding_accept_line(finding, line_index, "baselined", json_true());
            any = true;
        }
    }
    if (!any || !cw_finding_narrow(finding))
        return any;
    g_autofree char *fingerprint = cw_finding_fingerprint(finding);
    cw_set_text(finding, "fingerprint", fingerprint);
    json_object_del(finding, "printed_to");
    return false;
}

json_t *cw_baseline_sift(const json_t *baseline, json_t *findings, json_t *known)
{
    g_autoptr(json_t) unclaimed = group_by_fingerprint(json_object_get(baseline, "baseline"));
    g_autoptr(json_t) matches = match_places(unclaimed, findings);
    g_autoptr(json_t) all = json_copy(findings);
    json_array_clear(findings);
    CW_EACH (finding, all)
        json_array_append(is_known(matches, finding) ? known : findings, finding);
    const char *key;
    json_t *value;
    json_t *gone = json_array();
    json_object_foreach (unclaimed, key, value)
        json_array_extend(gone, value);
    return gone;
}
