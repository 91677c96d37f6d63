#include "report/offline/identity.h"

#include <string.h>

#include "report/lines.h"
#include "report/origins.h"
#include "report/patterns.h"
#include "report/places.h"

enum {
    HASH_DIGITS = 16
};

static char *hash_of(GString *text)
{
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
    hash[HASH_DIGITS] = '\0';
    return hash;
}

/* Other people's frames do not count: they change with their versions. */
static const json_t *near_frame(const json_t *finding, size_t index)
{
    size_t found = 0;
    const json_t *first = cw_first_own_frame(finding);
    CW_EACH (frame, json_object_get(finding, "stack")) {
        bool counts = found ? !cw_frame_json_is_foreign(frame) : json_equal(frame, first);
        if (counts && found++ == index)
            return index < CW_NEAR_FRAMES ? frame : NULL;
    }
    return NULL;
}

static void add_position(GString *text, const json_t *frame)
{
    bool has_line = cw_number_at(frame, "line");
    g_string_append_printf(text, "\n%s\n%s:%" G_GUINT64_FORMAT, cw_text_at(frame, "function"),
                           has_line ? cw_text_at(frame, "file")
                                    : cw_file_name(cw_text_at(frame, "module")),
                           cw_number_at(frame, has_line ? "line" : "offset"));
}

char *cw_finding_stack_key(const json_t *finding)
{
    GString *key = g_string_new("");
    if (cw_finding_goes_by_words(finding))
        g_string_printf(key, "%s\n%s", cw_text_at(finding, "message"),
                        cw_text_at(finding, "range"));
    for (const char *const *member = (const char *[]){"rule", "mistake", "severity", "own_severity",
                                                      "call", "suppressed_by", NULL};
         *member; member++)
        g_string_append_printf(key, "\n%s", cw_text_at(finding, *member));
    CW_EACH (frame, json_object_get(finding, "stack"))
        add_position(key, frame);
    const json_t *other = cw_finding_other_side(finding);
    if (other)
        g_string_append_printf(key, "\nagainst %s", cw_text_at(other, "call"));
    CW_EACH (frame, json_object_get(other, "stack"))
        add_position(key, frame);
    return g_string_free(key, false);
}

char *cw_finding_fingerprint_as(const json_t *finding, const char *rule)
{
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%s\n%s", rule, cw_text_at(finding, "call"));
    if (cw_finding_goes_by_words(finding))
        g_string_append_printf(text, "\n%s", cw_text_at(finding, "range"));
    const json_t *frame;
    for (size_t i = 0; (frame = near_frame(finding, i)); i++) {
        g_string_append_c(text, '\n');
        size_t length;
        const char *name = cw_function_lasting_name(cw_text_at(frame, "function"), &length);
        g_string_append_len(text, name, (gssize)length);
        if (!i)
            g_string_append_printf(
                text, " %s",
                cw_file_name(cw_text_at(frame, *cw_text_at(frame, "file") ? "file" : "module")));
    }
    return hash_of(text);
}

char *cw_finding_fingerprint(const json_t *finding)
{
    return cw_finding_fingerprint_as(finding, cw_text_at(finding, "rule"));
}

char *cw_finding_place(const json_t *finding)
{
    g_autofree char *fingerprint = cw_finding_fingerprint(finding);
    GString *place = g_string_new(fingerprint);
    const json_t *frame;
    for (size_t i = 0; (frame = near_frame(finding, i)); i++)
        add_position(place, frame);
    return g_string_free(place, false);
}

static const json_t *lines_of(const char *path, json_t *sources)
{
    if (!json_object_get(sources, path)) {
        g_autofree char *bytes = cw_read_file(path, NULL, NULL);
        json_t *lines = json_array();
        for (char *rest = bytes; rest;)
            json_array_append_new(lines, cw_json_text(strsep(&rest, "\n")));
        json_object_set_new(sources, path, lines);
    }
    return json_object_get(sources, path);
}

char *cw_finding_source_hash(const json_t *finding, json_t *sources)
{
    g_autoptr(GString) text = g_string_new("");
    const json_t *frame;
    for (size_t i = 0; (frame = near_frame(finding, i)); i++) {
        const json_t *lines = lines_of(cw_text_at(frame, "file"), sources);
        const char *line =
            json_string_value(json_array_get(lines, cw_number_at(frame, "line") - 1));
        for (; line && *line; line++)
            if (!g_ascii_isspace(*line))
                g_string_append_c(text, *line);
    }
    return text->len ? hash_of(text) : g_strdup("");
}

json_t *cw_findings_by_line(const json_t *findings)
{
    json_t *all = json_array();
    CW_EACH (finding, findings) {
        g_autoptr(json_t) lines = cw_finding_by_line(finding);
        CW_EACH (line, lines)
            if (!json_object_get(line, "suppressed_by"))
                json_array_append(all, line);
    }
    return all;
}
