/* The formats that cuwarden reads again: the JSON report, a baseline, suppressions. */
#include <string.h>

#include "report/formats/formats.h"
#include "report/offline/baseline.h"
#include "report/offline/identity.h"
#include "report/origins.h"

void cw_format_json(FILE *out, const struct cw_rendering *rendering)
{
    json_dumpf(rendering->report, out, JSON_INDENT(1));
    fputc('\n', out);
}

static json_t *unsuppressed(const json_t *report)
{
    g_autoptr(json_t) findings = json_copy(json_object_get(report, "findings"));
    json_array_extend(findings, json_object_get(report, "baselined"));
    return cw_findings_by_line(findings);
}

void cw_format_baseline(FILE *out, const struct cw_rendering *rendering)
{
    g_autoptr(json_t) findings = unsuppressed(rendering->report);
    g_autoptr(json_t) baseline = cw_baseline_of(findings);
    cw_format_json(out, &(struct cw_rendering){.report = baseline});
}

/* What a line cannot hold, or a build may change, becomes a wildcard. */
static void add_literal(GString *pattern, const char *text)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool unsafe = character == '#' || character == 0xfffd || !g_unichar_isprint(character);
        g_string_append_unichar(pattern, unsafe ? '*' : character);
    }
}

/* The hashes tie the line to this one finding. Without them it covers the site's function. */
static char *suppression_for(const json_t *finding, json_t *sources)
{
    const json_t *site = json_object_get(finding, "site");
    const char *name = cw_text_at(site, "function");
    name = *name ? name
                 : cw_file_name(cw_text_at(site, *cw_text_at(site, "file") ? "file" : "module"));
    /* Every Python file has a <module>. */
    name = strcmp(name, "<module>") ? name : cw_file_name(cw_text_at(site, "file"));
    GString *line = g_string_new("");
    add_literal(line, cw_text_at(finding, "rule"));
    g_string_append(line, *name ? ":@^" : ":*");
    add_literal(line, name);
    g_string_append(line, *name ? "$" : "");
    struct cw_place_hashes place = cw_place_hashes_of(finding, sources);
    g_string_append_printf(line, " at=%016" G_GINT64_MODIFIER "x", place.at);
    if (place.source)
        g_string_append_printf(line, " source=%016" G_GINT64_MODIFIER "x", place.source);
    uint64_t mistake = cw_mistake_hash(finding);
    if (mistake)
        g_string_append_printf(line, " mistake=%016" G_GINT64_MODIFIER "x", mistake);
    return g_string_free(line, false);
}

void cw_format_suppressions(FILE *out, const struct cw_rendering *rendering)
{
    fprintf(out,
            "# For `cuwarden run --suppressions`. Keep only what you accept.\n"
            "# A line covers one finding. Delete its hashes to cover all of the\n"
            "# function's own calls, and the @ as well to cover its callees'.\n"
            "version: %d\n",
            CW_PATTERNS_VERSION);
    g_autoptr(json_t) findings = unsuppressed(rendering->report);
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(json_t) sources = json_object();
    CW_EACH (finding, findings) {
        char *line = suppression_for(finding, sources);
        if (!g_hash_table_add(written, line))
            continue;
        g_autofree char *message = cw_plain_text(cw_text_at(finding, "message"));
        g_autofree char *site = cw_frame_text(json_object_get(finding, "site"), rendering->root);
        fprintf(out, "\n# %s\n#   at %s\n%s\n", message, site, line);
    }
}
