#include "report/filter.h"
#include "report/lines.h"
#include "report/origins.h"
#include "report/pattern_index.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool find_rule(const char *id, enum cw_rule *rule)
{
    for (*rule = 0; *rule < CW_RULE_COUNT; ++*rule)
        if (!strcasecmp(cw_rule_id(*rule), id))
            return true;
    return false;
}

static bool set_severity(struct cw_filter *filter, char *entry, char *error, size_t error_size)
{
    const char *id = cw_trim(strsep(&entry, "=")), *wanted = entry ? cw_trim(entry) : "";
    enum cw_rule rule;
    if (!find_rule(id, &rule)) {
        snprintf(error, error_size,
                 "severity: no rule is named '%s'; `cuwarden explain` lists them", id);
        return false;
    }
    static const char *const names[] = {"error", "warning", "off"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (!strcasecmp(names[i], wanted)) {
            filter->severities[rule] = names[i];
            return true;
        }
    }
    snprintf(error, error_size, "severity: expected %s=error, %s=warning or %s=off", id, id, id);
    return false;
}

bool cw_filter_set_severities(struct cw_filter *filter, const char *list, char *error,
                              size_t error_size)
{
    char *copy = strdup(list), *rest = copy;
    bool valid = copy;
    if (!copy)
        snprintf(error, error_size, "out of memory");
    while (valid && rest) {
        char *entry = cw_trim(strsep(&rest, ","));
        valid = !*entry || set_severity(filter, entry, error, error_size);
    }
    free(copy);
    return valid;
}

bool cw_filter_read_suppressions(struct cw_filter *filter, const char *path, char *error,
                                 size_t error_size)
{
    if (!cw_patterns_read(&filter->suppressions, path, "rule", error, error_size))
        return false;
    for (size_t i = 0; i < filter->suppressions.count; i++) {
        const struct cw_pattern *pattern = &filter->suppressions.items[i];
        enum cw_rule rule;
        if (strcmp(pattern->name, "*") != 0 && !find_rule(pattern->name, &rule)) {
            snprintf(error, error_size,
                     "%s:%u: no rule is named '%s'; `cuwarden explain` lists them", path,
                     pattern->line, pattern->name);
            cw_patterns_clear(&filter->suppressions);
            return false;
        }
    }
    return true;
}

bool cw_pattern_matches_json(const char *pattern, const json_t *frame)
{
    return cw_pattern_matches_frame(pattern, cw_text_at(frame, "function"),
                                    cw_text_at(frame, "file"), cw_text_at(frame, "module"));
}

struct matching {
    struct cw_patterns *suppressions;
    const json_t *finding;
    struct cw_place_hashes place;
    size_t first; /* of the lines that match */
};

static bool names_rule(const char *name, const json_t *finding)
{
    return !strcmp(name, "*") || !strcasecmp(name, cw_text_at(finding, "rule")) ||
           (!strcasecmp(name, cw_rule_id(CW_RULE_API_FAILURE)) &&
            cw_finding_has(finding, CW_WAS_API_FAILURE));
}

static bool suppresses(const struct cw_pattern *pattern, const struct matching *matching)
{
    const json_t *finding = matching->finding;
    if (!names_rule(pattern->name, finding) || !cw_mistake_hash_covers(pattern->mistake, finding))
        return false;
    if (pattern->place.at)
        return cw_is_same_place(pattern->place, matching->place);
    if (*pattern->text == '@')
        return cw_pattern_matches_json(pattern->text + 1, json_object_get(finding, "site")) ||
               cw_pattern_matches_json(pattern->text + 1, cw_first_own_frame(finding));
    CW_EACH (frame, json_object_get(finding, "stack"))
        if (cw_pattern_matches_json(pattern->text, frame))
            return true;
    return !strcmp(pattern->text, "*");
}

static void try_pattern(size_t number, void *data)
{
    struct matching *matching = data;
    struct cw_pattern *pattern = &matching->suppressions->items[number];
    if ((pattern->used && number > matching->first) || !suppresses(pattern, matching))
        return;
    pattern->used = true;
    matching->first = number < matching->first ? number : matching->first;
}

/* The first suppression that matches, as text; or NULL. */
static json_t *suppression_of(struct cw_filter *filter, const json_t *finding)
{
    struct matching matching = {&filter->suppressions, finding, {0}, SIZE_MAX};
    if (filter->suppressions.has_places)
        matching.place = cw_place_hashes_of(finding, filter->sources);
    cw_pattern_index_search(filter->index, finding, matching.place, try_pattern, &matching);
    if (matching.first == SIZE_MAX)
        return NULL;
    const struct cw_pattern *pattern = &filter->suppressions.items[matching.first];
    char line[CW_TEXT_MAX];
    snprintf(line, sizeof line, "%s:%s", pattern->name, pattern->text);
    return cw_json_text(line);
}

static void suppress(struct cw_filter *filter, json_t *finding)
{
    json_t *lines = cw_finding_by_line(finding), *first = NULL;
    CW_EACH (line, lines) {
        json_t *suppression = suppression_of(filter, line);
        if (suppression && !json_object_get(line, "suppressed_by")) {
            first = first ? first : json_incref(suppression);
            cw_finding_accept_line(finding, line_index, "suppressed_by", json_incref(suppression));
        }
        json_decref(suppression);
    }
    if (first && !cw_finding_narrow(finding))
        json_object_set(finding, "suppressed_by", first);
    json_decref(first);
    json_decref(lines);
}

void cw_filter_apply(struct cw_filter *filter, json_t *finding)
{
    enum cw_rule rule;
    if (cw_rule_from_id(cw_text_at(finding, "rule"), &rule) && filter->severities[rule]) {
        if (!json_object_get(finding, "own_severity"))
            json_object_set(finding, "own_severity", json_object_get(finding, "severity"));
        cw_set_text(finding, "severity", filter->severities[rule]);
    }
    if (filter->suppressions.count && !filter->index) {
        filter->index = cw_pattern_index_new(&filter->suppressions);
        filter->sources = filter->index ? json_object() : NULL;
    }
    if (filter->index)
        suppress(filter, finding);
}

bool cw_finding_has(const json_t *finding, enum cw_rule_trait trait)
{
    enum cw_rule rule;
    return cw_rule_from_id(cw_text_at(finding, "rule"), &rule) && cw_rule_has(rule, trait);
}

bool cw_finding_is_muted(const json_t *finding)
{
    return json_object_get(finding, "suppressed_by") || cw_text_is(finding, "severity", "off");
}

void cw_filter_clear(struct cw_filter *filter)
{
    cw_patterns_clear(&filter->suppressions);
    cw_pattern_index_free(filter->index);
    json_decref(filter->sources);
    *filter = (struct cw_filter){0};
}
