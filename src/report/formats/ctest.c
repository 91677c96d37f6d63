/* The log in which CTest counts compute-sanitizer's defects. */
#include "report/formats/formats.h"

#define MARK "========= "

/* CTest counts a line that has "== " before a capital, under the rest of that line as its kind. */
static void write_defect(FILE *log, const char *kind, const char *text)
{
    fprintf(log, MARK "%c%s\n", g_ascii_toupper(kind[0]), kind + 1);
    g_autoptr(GString) harmless = g_string_new(text);
    g_string_replace(harmless, "== ", "==  ", 0);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(harmless->str), "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(log, MARK "    %s\n", *line);
}

void cw_format_ctest(FILE *out, const struct cw_rendering *rendering)
{
    const struct cw_rendering whole_paths = {.report = rendering->report};
    fputs(MARK "CUWARDEN\n", out);
    CW_EACH (finding, json_object_get(rendering->report, "findings")) {
        g_autofree char *text = cw_finding_text(&whole_paths, finding);
        write_defect(
            out, cw_finding_has(finding, CW_IS_LEAK) ? "memory leak" : cw_text_at(finding, "rule"),
            text);
    }
    CW_EACH (gap, json_object_get(rendering->report, "gaps"))
        write_defect(out, "incomplete check", json_string_value(gap));
    if (!rendering->report)
        write_defect(out, "incomplete check", "cuwarden wrote no report.");
}
