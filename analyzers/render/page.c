#include "analyzers/render/page.h"

#include <string.h>

#include "analyzers/questions/values.h"
#include "analyzers/read/sites.h"

#define INCLUDE(path) ".incbin \"" path "\"\n"
#define EMBED(name, files)                                                        \
    __asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection\n"); \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(cw_page_markup, INCLUDE(CW_PAGE "page.html"));
EMBED(cw_page_style, INCLUDE(CW_PAGE "page.css"));
EMBED(cw_page_d3, INCLUDE(CW_D3));
EMBED(cw_page_d3_licence, INCLUDE(CW_D3_LICENCE));
EMBED(cw_page_script,
      INCLUDE(CW_PAGE "common.js") INCLUDE(CW_PAGE "memory.js") INCLUDE(CW_PAGE "flame.js")
          INCLUDE(CW_PAGE "transfers.js") INCLUDE(CW_PAGE "main.js"));

enum {
    DATA_BYTES_MAX = 8 << 20,
    DETAIL_MAX = 64,
    FRAMES_MAX = 100,
    TEXT_MAX = 600
};

/* Makes a smaller copy of the answers. Less detail means shorter lists; samples are never dropped.
 */
struct packer {
    size_t detail;
    json_t *frames, *places; /* the labels of all frames, and where each is among them */
};

static size_t longest(const struct packer *packer, const char *key)
{
    static const char *const tables[] = {"at_peak", "leaks",    "still_live", "held_by_libraries",
                                         "by_site", "findings", "advice",     "gaps",
                                         "notes",   NULL};
    if (g_strv_contains(tables, key))
        return 16 * packer->detail;
    return g_str_equal(key, "processes") || g_str_equal(key, "site_bytes") ? packer->detail
                                                                           : SIZE_MAX;
}

static json_t *pack_text(const char *text)
{
    if (g_utf8_strlen(text, -1) <= TEXT_MAX)
        return json_string(text);
    return json_sprintf("%.*s...", (int)(g_utf8_offset_to_pointer(text, TEXT_MAX) - text), text);
}

static json_t *pack_stack(struct packer *packer, const json_t *stack)
{
    json_t *indexes = json_array();
    for (size_t i = 0; i < MIN(json_array_size(stack), FRAMES_MAX); i++) {
        g_autofree char *label = cw_frame_label(json_array_get(stack, i));
        if (!json_object_get(packer->places, label)) {
            cw_set_number(packer->places, label, json_array_size(packer->frames));
            json_array_append_new(packer->frames, pack_text(label));
        }
        json_array_append(indexes, json_object_get(packer->places, label));
    }
    return indexes;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *pack(struct packer *packer, const char *key, json_t *value)
{
    if (g_str_equal(key, "stack"))
        return pack_stack(packer, value);
    if (json_is_string(value))
        return pack_text(json_string_value(value));
    if (json_is_array(value)) {
        json_t *list = json_array();
        size_t count = MIN(json_array_size(value), longest(packer, key));
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, pack(packer, "", json_array_get(value, i)));
        return list;
    }
    if (!json_is_object(value))
        return json_incref(value);
    json_t *object = json_object(), *member;
    const char *name;
    json_object_foreach (value, name, member) {
        if (!g_str_equal(name, "site"))
            json_object_set_new(object, name, pack(packer, name, member));
    }
    return object;
}

static json_t *gather(const struct cw_summary *summary, const json_t *report)
{
    json_t *processes = cw_summary_processes(summary, true);
    json_t *data = json_pack("{so sI sO? sO? sI}", "processes", processes, "process_count",
                             (json_int_t)json_array_size(processes), "transfers",
                             summary->transfers, "advice", summary->advice, "finding_count",
                             (json_int_t)json_array_size(json_object_get(report, "findings")));
    static const char *const taken[] = {"findings", "summary", "gaps", "notes"};
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        json_object_set(data, taken[i], json_object_get(report, taken[i]));
    return data;
}

/* With no `<` in it, nothing in the data can end its script element. */
static GString *dump(json_t *data, size_t detail)
{
    json_auto_t *places = json_object();
    struct packer packer = {detail, json_array(), places};
    json_auto_t *packed = pack(&packer, "", data);
    json_object_set_new(packed, "frames", packer.frames);
    cw_set_text(packed, "licence", cw_page_d3_licence);
    g_autofree char *text = json_dumps(packed, JSON_COMPACT | JSON_REAL_PRECISION(12));
    GString *escaped = g_string_new(NULL);
    for (const char *at = text; at && *at; at++) {
        if (*at == '<')
            g_string_append(escaped, "\\u003c");
        else
            g_string_append_c(escaped, *at);
    }
    return escaped;
}

void cw_page_write(FILE *out, const struct cw_summary *summary, const json_t *report)
{
    json_auto_t *data = gather(summary, report);
    g_autoptr(GString) text = dump(data, DETAIL_MAX);
    for (size_t detail = DETAIL_MAX / 2; detail && text->len > DATA_BYTES_MAX; detail /= 2) {
        g_string_free(text, true);
        text = dump(data, detail);
    }
    g_autofree char *page =
        g_strconcat(cw_page_markup, "<style>\n", cw_page_style, "</style>\n",
                    "<script type=\"application/json\" id=\"data\">", text->str,
                    "</script>\n<script>\n", cw_page_d3, "\n</script>\n<script>\n\"use strict\";\n",
                    cw_page_script, "</script>\n", NULL);
    fputs(page, out);
}
