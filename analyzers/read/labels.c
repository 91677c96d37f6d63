#include "analyzers/read/labels.h"

#include <glib.h>
#include <string.h>

#include "report/formats/formats.h"

/* Labels are interned, so what they rest on lasts as long. */
static struct {
    GHashTable *files;   /* a set of paths */
    GHashTable *endings; /* how many of them end so, after a slash */
    GHashTable *labels;  /* of sites, by their text with the whole path */
    GHashTable *frames;  /* by those labels */
    bool has_namesakes;
} known;

static void prepare(void)
{
    if (known.files)
        return;
    known.files = g_hash_table_new(NULL, NULL);
    known.endings = g_hash_table_new(g_str_hash, g_str_equal);
    known.labels = g_hash_table_new(g_str_hash, g_str_equal);
    known.frames = g_hash_table_new(g_str_hash, g_str_equal);
}

static unsigned files_ending_in(const char *ending)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(known.endings, ending));
}

/* Returns the path, interned, in one spelling that has a slash. */
static const char *meet(const char *file)
{
    prepare();
    g_autofree char *plain = *file == '/'        ? g_canonicalize_filename(file, "/")
                             : strchr(file, '/') ? g_strdup(file)
                                                 : g_strconcat("./", file, NULL);
    const char *path = g_intern_string(plain);
    if (!g_hash_table_add(known.files, (char *)path))
        return path;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        unsigned others = files_ending_in(slash + 1);
        known.has_namesakes |= others > 0;
        g_hash_table_insert(known.endings, (char *)slash + 1, GUINT_TO_POINTER(others + 1));
    }
    return path;
}

void cw_labels_meet(const json_t *frame)
{
    if (*cw_text_at(frame, "file"))
        meet(cw_text_at(frame, "file"));
}

static const char *telling_end(const char *path)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && *at && files_ending_in(at) == 1)
            return at;
    return path;
}

static char *label_of(const json_t *frame, bool whole_path)
{
    g_autoptr(json_t) shown = json_copy((json_t *)frame);
    if (*cw_text_at(frame, "file")) {
        const char *path = meet(cw_text_at(frame, "file"));
        cw_set_text(shown, "file", whole_path ? path : telling_end(path));
    }
    g_autofree char *label = cw_frame_text(shown, NULL);
    return g_utf8_make_valid(label, -1);
}

char *cw_frame_label(const json_t *frame)
{
    return label_of(frame, false);
}

const char *cw_site_label(json_t *frame)
{
    prepare();
    g_autofree char *place = label_of(frame, true);
    char *label = g_hash_table_lookup(known.labels, place);
    if (!label) {
        g_autofree char *text = cw_frame_label(frame);
        label = (char *)g_intern_string(text);
        g_hash_table_insert(known.labels, g_steal_pointer(&place), label);
        g_hash_table_insert(known.frames, label, json_incref(frame));
    }
    return label;
}

/* " [library]" may follow the label. */
static void settle_text(json_t *string)
{
    const char *text = json_string_value(string);
    const char *library = g_str_has_suffix(text, "]") ? g_strrstr(text, " [") : NULL;
    g_autofree char *old = library ? g_strndup(text, (gsize)(library - text)) : g_strdup(text);
    const json_t *frame = g_hash_table_lookup(known.frames, old);
    if (!frame)
        return;
    g_autofree char *label = cw_frame_label(frame);
    g_autofree char *settled = g_strconcat(label, library, NULL);
    json_string_set(string, settled);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void settle(json_t *value, const char *key)
{
    if (json_is_string(value) &&
        g_strv_contains((const char *[]){"where", "sites", "names", NULL}, key))
        settle_text(value);
    CW_EACH (element, value)
        settle(element, key);
    const char *name;
    json_t *member;
    json_object_foreach (value, name, member)
        settle(member, name);
}

void cw_labels_settle(json_t *answer)
{
    if (known.has_namesakes)
        settle(answer, "");
}
