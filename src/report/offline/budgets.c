#include "report/offline/budgets.h"

#include <string.h>

#include "model/memory.h"
#include "report/offline/merge.h"
#include "report/patterns.h"
#include "report/words.h"

/* False if there is no such budget. The summary may be NULL. */
static bool measure(const char *name, const json_t *summary, uint64_t *value)
{
    g_autofree char *id = g_strdelimit(g_strdup(name), "-", '_');
    if (g_strv_contains((const char *[]){"peak_device", "peak_managed", "peak_pinned",
                                         "peak_tensor", "leaked", NULL},
                        id)) {
        g_autofree char *member = g_strconcat(id, "_bytes", NULL);
        *value = cw_number_at(summary, member);
        return true;
    }
    char *member = strrchr(id, '_');
    if (!member || (strcmp(member, "_bytes") != 0 && strcmp(member, "_count") != 0))
        return false;
    *member++ = '\0';
    for (int direction = 0; direction < CW_DIRECTION_COUNT; direction++) {
        if (!strcmp(id, cw_direction_id(direction))) {
            *value =
                cw_number_at(json_object_get(json_object_get(summary, "transfers"), id), member);
            return true;
        }
    }
    *value = cw_transfer_total(summary, member);
    return !strcmp(id, "transfer");
}

static bool is_count(const char *name)
{
    return g_str_has_suffix(name, "count");
}

static bool needs_tensors(const json_t *budget)
{
    return g_str_has_suffix(cw_text_at(budget, "name"), "tensor");
}

/* K and KiB are 1,024, and KB is 1,000. A fraction needs a unit: 1.500 might mean 1500. */
static bool parse_limit(const char *text, bool may_have_unit, uint64_t *limit)
{
    static const char prefixes[] = "kmgt";
    size_t digits = strspn(text, "0123456789.");
    g_autofree char *number = g_strndup(text, digits);
    g_autofree char *lower = g_ascii_strdown(text + digits, -1);
    const char *unit = cw_trim(lower), *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    if (!*unit || (may_have_unit && !strcmp(unit, "b")))
        return g_ascii_string_to_unsigned(number, 10, 0, G_MAXINT64, limit, NULL);
    char *end;
    double value = g_ascii_strtod(number, &end);
    if (!may_have_unit || !prefix || *end || !digits ||
        !g_strv_contains((const char *[]){"", "b", "ib", NULL}, unit + 1))
        return false;
    for (const char *step = prefixes; step <= prefix; step++)
        value *= strcmp(unit + 1, "b") ? 1024 : 1000;
    *limit = value < (double)G_MAXINT64 ? (uint64_t)value : G_MAXINT64;
    return true;
}

bool cw_budgets_parse(json_t *budgets, const char *list, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(list, ",", -1);
    for (char **part = parts; *part; part++) {
        char *rest = *part;
        const char *name = cw_trim(strsep(&rest, "="));
        uint64_t limit = 0;
        if (!*name && !rest)
            continue;
        if (g_ascii_isdigit(*name))
            return cw_refuse(error, "--budget %s: write numbers without commas", list);
        if (!measure(name, NULL, &limit))
            return cw_refuse(
                error,
                "--budget: '%s' is none of peak-device, peak-managed, peak-pinned, peak-tensor, "
                "leaked, "
                "transfer-bytes, transfer-count, or a direction's, such as host-to-device-bytes",
                name);
        if (!rest || !parse_limit(cw_trim(rest), !is_count(name), &limit))
            return cw_refuse(error, "--budget: %s needs a limit, such as %s=%s", name, name,
                             is_count(name) ? "1000" : "512M");
        json_array_append_new(budgets,
                              json_pack("{ss so}", "name", name, "limit", cw_json_number(limit)));
    }
    return true;
}

bool cw_budgets_need_tensors(const json_t *budgets)
{
    CW_EACH (budget, budgets)
        if (needs_tensors(budget))
            return true;
    return false;
}

void cw_budgets_check(json_t *budgets, const json_t *summary)
{
    CW_EACH (budget, budgets) {
        uint64_t value = 0;
        measure(cw_text_at(budget, "name"), summary, &value);
        cw_set_number(budget, "value", value);
        json_object_set_new(budget, "exceeded",
                            json_boolean(value > cw_number_at(budget, "limit")));
    }
}

char *cw_budget_text(const json_t *budget)
{
    const char *name = cw_text_at(budget, "name");
    uint64_t value = cw_number_at(budget, "value"), limit = cw_number_at(budget, "limit");
    if (needs_tensors(budget) && !value)
        return g_strdup_printf("%s was not measured", name);
    bool exact = !strcmp(CW_SIZE(value), CW_SIZE(limit)) && value != limit;
    const char *relation = cw_flag_at(budget, "exceeded") ? "over" : "within";
    if (is_count(name))
        return g_strdup_printf("%s is %s, %s its budget of %s", name, CW_NUMBER(value), relation,
                               CW_NUMBER(limit));
    return g_strdup_printf("%s is %s, %s its budget of %s", name,
                           exact ? CW_BYTES(value) : CW_SIZE(value), relation,
                           exact ? CW_BYTES(limit) : CW_SIZE(limit));
}
