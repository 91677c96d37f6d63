#include "report/offline/changed_line.h"

#include "report/words.h"

void cw_lines_add(json_t *lines, json_t *site, uint64_t count, uint64_t bytes)
{
    json_t *line = cw_object_at(lines, CW_NUMBER(cw_number_at(site, "line")));
    if (!json_object_size(line)) {
        json_object_set(line, "site", site);
        cw_set_number(line, "number", cw_number_at(site, "line"));
    }
    cw_add_number(line, "count", count);
    cw_add_number(line, "bytes", bytes);
}

static int by_number(const void *left, const void *right)
{
    return CW_COMPARE(cw_number_at(*(json_t *const *)left, "number"),
                      cw_number_at(*(json_t *const *)right, "number"));
}

static json_t *in_order(json_t *lines)
{
    json_t *list = json_array(), *line;
    const char *key;
    json_object_foreach (lines, key, line)
        json_array_append(list, line);
    cw_sort_array(list, by_number);
    CW_EACH (each, list)
        cw_set_number(each, "rank", each_index);
    return list;
}

static bool agree(const json_t *old, const json_t *new, const char *const *members)
{
    while (*members && cw_number_at(old, *members) == cw_number_at(new, *members))
        members++;
    return !*members;
}

struct change {
    json_t *site;
    uint64_t bytes, count;
};

static uint64_t distance(const json_t *old, const json_t *new, const char *member)
{
    uint64_t before = cw_number_at(old, member), after = cw_number_at(new, member);
    return MAX(before, after) - MIN(before, after);
}

static void keep_largest(struct change *largest, const json_t *old, const json_t *new)
{
    struct change change = {json_object_get(new ? new : old, "site"), distance(old, new, "bytes"),
                            distance(old, new, "count")};
    if (!largest->site || change.bytes > largest->bytes ||
        (change.bytes == largest->bytes && change.count > largest->count))
        *largest = change;
}

/* Takes each two lines that agree in the members for one line, and out of the lists. */
static void pair(json_t *olds, json_t *news, const char *const *members, struct change *largest)
{
    for (size_t i = json_array_size(news); i--;) {
        const json_t *new = json_array_get(news, i);
        size_t left = json_array_size(olds);
        while (left && !agree(json_array_get(olds, left - 1), new, members))
            left--;
        if (!left)
            continue;
        keep_largest(largest, json_array_get(olds, left - 1), new);
        json_array_remove(olds, left - 1);
        json_array_remove(news, i);
    }
}

json_t *cw_changed_line(json_t *before, json_t *after)
{
    static const char *const unchanged[][4] = {
        {"bytes", "count", "number"}, {"bytes", "count", "rank"}, {"bytes", "count"}};
    g_autoptr(json_t) olds = in_order(before);
    g_autoptr(json_t) news = in_order(after);
    struct change largest = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(unchanged); i++)
        pair(olds, news, unchanged[i], &largest);
    /* The rest pair up in their order, unless lines have come or gone. */
    bool as_many = json_array_size(olds) == json_array_size(news);
    pair(olds, news, (const char *[]){as_many ? NULL : "number", NULL}, &largest);
    CW_EACH (new, news)
        keep_largest(&largest, NULL, new);
    CW_EACH (old, olds)
        keep_largest(&largest, old, NULL);
    return largest.site;
}
