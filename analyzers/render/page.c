#include "analyzers/render/page.h"

#include <string.h>

#include "analyzers/questions/values.h"
#include "analyzers/read/labels.h"
#include "analyzers/render/page_data.h"
#include "report/formats/formats.h"
#include "report/origins.h"

#define INCLUDE(path) ".incbin \"" path "\"\n"
#define EMBED(name, files)                                                        \
    __asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection\n"); \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(cw_page_markup, INCLUDE(CW_PAGE "page.html"));
EMBED(cw_page_style, INCLUDE(CW_PAGE "page.css"));
EMBED(cw_page_d3, INCLUDE(CW_D3));
EMBED(cw_page_d3_licence, INCLUDE(CW_D3_LICENCE));
#define SCRIPT(name) INCLUDE(CW_PAGE name ".js")
/* clang-format off */
EMBED(cw_page_script,
      SCRIPT("common") SCRIPT("verdict") SCRIPT("findings") SCRIPT("charts") SCRIPT("history")
      SCRIPT("memory") SCRIPT("moment") SCRIPT("flame") SCRIPT("lanes") SCRIPT("copies") SCRIPT("main"));
/* clang-format on */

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
    json_t *frames, *places; /* all frames, and where each is among them */
};

static size_t longest(const struct packer *packer, const char *key)
{
    static const char *const tables[] = {
        "at_peak", "at_end",   "growth",    "leaks",      "still_live", "held_by_libraries",
        "by_site", "findings", "baselined", "suppressed", "advice",     "gaps",
        "notes",   "endings",  NULL};
    if (g_strv_contains(tables, key))
        return 16 * packer->detail;
    if (g_str_equal(key, "menu") || g_str_equal(key, "processes"))
        return 64 * packer->detail;
    return g_str_equal(key, "charts") || g_str_equal(key, "site_bytes") ? packer->detail : SIZE_MAX;
}

static json_t *pack_text(const char *text)
{
    if (g_utf8_strlen(text, -1) <= TEXT_MAX)
        return json_string(text);
    return json_sprintf("%.*s...", (int)(g_utf8_offset_to_pointer(text, TEXT_MAX) - text), text);
}

static json_t *pack_frame(struct packer *packer, json_t *frame)
{
    if (!json_is_object(frame))
        return json_null();
    g_autofree char *key = cw_frame_text(frame, NULL);
    if (!json_object_get(packer->places, key)) {
        json_object_set_new_nocheck(packer->places, key,
                                    cw_json_number(json_array_size(packer->frames)));
        json_array_append(packer->frames, frame);
        cw_labels_meet(frame);
    }
    return json_incref(json_object_get(packer->places, key));
}

/* In a very deep stack, it is libraries' frames that make room. */
static json_t *pack_stack(struct packer *packer, const json_t *stack)
{
    json_t *indexes = json_array();
    CW_EACH (frame, stack) {
        size_t count = json_array_size(indexes);
        if (count < FRAMES_MAX ||
            (count < (size_t)2 * FRAMES_MAX && !cw_frame_json_is_foreign(frame)))
            json_array_append_new(indexes, pack_frame(packer, frame));
    }
    return indexes;
}

static json_t *describe_frames(const json_t *frames)
{
    json_t *list = json_array();
    CW_EACH (frame, frames) {
        g_autofree char *label = cw_frame_label(frame);
        bool is_script = !json_object_get(frame, "module") && !json_object_get(frame, "library");
        json_array_append_new(list, json_pack("{so sb sb sb}", "label", pack_text(label), "own",
                                              !cw_frame_json_is_foreign(frame), "script", is_script,
                                              "device", cw_flag_at(frame, "device")));
    }
    return list;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *pack(struct packer *packer, const char *key, json_t *value)
{
    if (g_str_equal(key, "stack"))
        return pack_stack(packer, value);
    if (g_str_equal(key, "site"))
        return pack_frame(packer, value);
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
        json_object_set_new(object, name, pack(packer, name, member));
        size_t most = json_is_array(member) ? longest(packer, name) : SIZE_MAX;
        if (json_array_size(member) > most && !g_str_equal(name, "site_bytes"))
            cw_set_number(cw_object_at(object, "left_out"), name, json_array_size(member) - most);
    }
    return object;
}

/* With no `<` in it, nothing in the data can end its script element. */
static GString *dump(json_t *data, size_t detail)
{
    json_auto_t *frames = json_array(), *places = json_object();
    struct packer packer = {detail, frames, places};
    json_auto_t *packed = pack(&packer, "", data);
    json_object_set_new(packed, "frames", describe_frames(frames));
    /* A command that was cut short would be of no use. */
    json_object_set(packed, "closer", json_object_get(data, "closer"));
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

void cw_page_write(FILE *out, const struct cw_page *page)
{
    json_auto_t *data = cw_page_data(page);
    g_autoptr(GString) text = dump(data, DETAIL_MAX);
    for (size_t detail = DETAIL_MAX / 2; detail && text->len > DATA_BYTES_MAX; detail /= 2) {
        g_string_free(text, true);
        text = dump(data, detail);
    }
    g_autofree char *html =
        g_strconcat(cw_page_markup, "<style>\n", cw_page_style, "</style>\n",
                    "<script type=\"application/json\" id=\"data\">", text->str,
                    "</script>\n<script>\n", cw_page_d3, "\n</script>\n<script>\n\"use strict\";\n",
                    cw_page_script, "</script>\n", NULL);
    fputs(html, out);
}
