/* SARIF 2.1.0, for code scanning. */
#include <string.h>

#include "report/formats/explain.h"
#include "report/formats/formats.h"
#include "report/offline/budgets.h"

static const char root_id[] = "%SRCROOT%";

/* Brackets would start a link, and braces a placeholder. */
static json_t *message(const char *text)
{
    g_autoptr(GString) escaped = g_string_new("");
    for (; *text; text++) {
        if (strchr("[]{}", *text))
            g_string_append_c(escaped, strchr("{}", *text) ? *text : '\\');
        g_string_append_c(escaped, *text);
    }
    return json_pack("{so}", "text", cw_json_text(escaped->str));
}

static json_t *uri(const char *path, const char *suffix)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    return json_sprintf("%s%s%s", *path == '/' ? "file://" : "", escaped, suffix);
}

static json_t *location(const json_t *frame, const char *root)
{
    json_t *json = json_object();
    const char *file = cw_text_at(frame, "file"), *function = cw_text_at(frame, "function");
    const char *path = cw_path_below(*file ? file : cw_text_at(frame, "module"), root);
    if (*path) {
        json_t *physical = cw_object_at(json, "physicalLocation");
        json_object_set_new(physical, "artifactLocation",
                            json_pack("{so ss*}", "uri", uri(path, ""), "uriBaseId",
                                      *path == '/' ? NULL : root_id));
        if (cw_number_at(frame, "line"))
            cw_set_number(cw_object_at(physical, "region"), "startLine",
                          cw_number_at(frame, "line"));
    }
    if (*function)
        json_object_set_new(
            json, "logicalLocations",
            json_pack("[{ss ss}]", "fullyQualifiedName", function, "kind", "function"));
    return json;
}

static void add_stack(json_t *stacks, const json_t *holder, const char *words, const char *root)
{
    g_autoptr(json_t) stack = json_pack("{so s[]}", "message", message(words), "frames");
    CW_EACH (frame, json_object_get(holder, "stack"))
        json_array_append_new(json_object_get(stack, "frames"),
                              json_pack("{so}", "location", location(frame, root)));
    bool wanted = json_array_size(json_object_get(stack, "frames"));
    CW_EACH (known, stacks)
        wanted &= !json_equal(known, stack);
    if (wanted)
        json_array_append(stacks, stack);
}

static json_t *result(const json_t *finding, uint64_t ordinal, const char *root)
{
    json_t *stacks = json_array(), *related = json_array();
    g_autoptr(GString) words = g_string_new(cw_text_at(finding, "message"));
    add_stack(stacks, finding, words->str, root);
    CW_EACH (detail, json_object_get(finding, "details")) {
        g_string_append_printf(words, "\n%s", cw_text_at(detail, "text"));
        add_stack(stacks, detail, cw_text_at(detail, "text"), root);
        if (json_is_object(json_object_get(detail, "site"))) {
            json_t *place = location(cw_frame_to_annotate(detail, root), root);
            cw_set_number(place, "id", detail_index + 1);
            json_object_set_new(place, "message", message(cw_text_at(detail, "text")));
            json_array_append_new(related, place);
        }
    }
    return json_pack(
        "{ss ss so s[o] so so so s{so}}", "ruleId", cw_text_at(finding, "rule"), "level",
        cw_text_is(finding, "severity", "error") ? "error" : "warning", "message",
        message(words->str), "locations", location(cw_frame_to_annotate(finding, root), root),
        "relatedLocations", related, "stacks", stacks, "occurrenceCount",
        cw_json_number(cw_number_at(finding, "count")), "partialFingerprints", "cuwarden/v1",
        json_sprintf("%s:%" G_GUINT64_FORMAT, cw_text_at(finding, "fingerprint"), ordinal));
}

static int by_lines(const void *left, const void *right)
{
    const json_t *a = json_object_get(*(json_t *const *)left, "stack"),
                 *b = json_object_get(*(json_t *const *)right, "stack");
    int order = 0;
    for (size_t i = 0; !order && i < MAX(json_array_size(a), json_array_size(b)); i++)
        order = CW_COMPARE(cw_number_at(json_array_get(a, i), "line"),
                           cw_number_at(json_array_get(b, i), "line"));
    return order;
}

/* Findings that share a fingerprint are numbered in the order of their lines. */
static json_t *results(const struct cw_rendering *rendering)
{
    g_autoptr(json_t) findings = json_copy(json_object_get(rendering->report, "findings"));
    g_autoptr(json_t) seen = json_object();
    cw_sort_array(findings, by_lines);
    json_t *list = json_array();
    CW_EACH (finding, findings) {
        const char *fingerprint = cw_text_at(finding, "fingerprint");
        cw_add_number(seen, fingerprint, 1);
        json_array_append_new(list,
                              result(finding, cw_number_at(seen, fingerprint), rendering->root));
    }
    return list;
}

static json_t *rules(void)
{
    json_t *list = json_array();
    for (const struct cw_rule_text *rule = cw_rule_texts; rule < cw_rule_texts + CW_RULE_COUNT;
         rule++) {
        json_t *help = json_pack(
            "{so}", "text",
            json_sprintf("%s\n\nFor examples: cuwarden explain %s", rule->explanation, rule->id));
        json_array_append_new(list, json_pack("{ss s{ss} s{ss} so s{ss}}", "id", rule->id,
                                              "shortDescription", "text", rule->meaning,
                                              "fullDescription", "text", rule->explanation, "help",
                                              help, "defaultConfiguration", "level",
                                              cw_severity_name(rule->severity)));
    }
    return list;
}

static json_t *invocation(const json_t *report)
{
    json_t *notices = json_array();
    CW_EACH (gap, json_object_get(report, "gaps"))
        json_array_append_new(notices, json_pack("{ss so}", "level", "error", "message",
                                                 message(json_string_value(gap))));
    CW_EACH (budget, json_object_get(report, "budgets")) {
        g_autofree char *text = cw_budget_text(budget);
        if (cw_flag_at(budget, "exceeded"))
            json_array_append_new(
                notices, json_pack("{ss so}", "level", "warning", "message", message(text)));
    }
    return json_pack("{sb so}", "executionSuccessful", cw_flag_at(report, "complete"),
                     "toolExecutionNotifications", notices);
}

void cw_format_sarif(FILE *out, const struct cw_rendering *rendering)
{
    json_t *run =
        json_pack("{s{s{ss ss so}} s[o] s{s{so}} so}", "tool", "driver", "name", "cuwarden",
                  "version", CUWARDEN_VERSION, "rules", rules(), "invocations",
                  invocation(rendering->report), "originalUriBaseIds", root_id, "uri",
                  uri(rendering->root, g_str_has_suffix(rendering->root, "/") ? "" : "/"),
                  "results", results(rendering));
    g_autoptr(json_t) log = json_pack("{ss ss s[o]}", "$schema",
                                      "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/"
                                      "schemas/sarif-schema-2.1.0.json",
                                      "version", "2.1.0", "runs", run);
    cw_format_json(out, &(struct cw_rendering){.report = log});
}
