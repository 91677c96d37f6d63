/* GitHub Actions' workflow commands, which become annotations on a pull request. */
#include <string.h>

#include "report/formats/formats.h"
#include "report/offline/budgets.h"

static void print_escaped(FILE *out, const char *text, const char *reserved)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || strchr(reserved, *text))
            fprintf(out, "%%%02X", *text);
        else
            fputc(*text, out);
}

static void annotate(FILE *out, bool is_error, const char *title, const char *file, uint64_t line,
                     const char *message)
{
    fprintf(out, "::%s ", is_error ? "error" : "warning");
    if (*file && *file != '/') {
        fputs("file=", out);
        print_escaped(out, file, "%:,");
        fprintf(out, ",line=%" G_GUINT64_FORMAT ",", line);
    }
    fputs("title=cuwarden%3A ", out);
    print_escaped(out, title, "%:,");
    fputs("::", out);
    print_escaped(out, message, "%");
    fputc('\n', out);
}

void cw_format_github(FILE *out, const struct cw_rendering *rendering)
{
    CW_EACH (finding, json_object_get(rendering->report, "findings")) {
        const json_t *frame = cw_frame_to_annotate(finding, rendering->root);
        g_autofree char *text = cw_finding_text(rendering, finding);
        annotate(out, cw_text_is(finding, "severity", "error"), cw_text_at(finding, "rule"),
                 cw_path_below(cw_text_at(frame, "file"), rendering->root),
                 cw_number_at(frame, "line"), text);
    }
    CW_EACH (budget, json_object_get(rendering->report, "budgets")) {
        g_autofree char *text = cw_budget_text(budget);
        if (cw_flag_at(budget, "exceeded"))
            annotate(out, true, "over budget", "", 0, text);
    }
    CW_EACH (gap, json_object_get(rendering->report, "gaps"))
        annotate(out, !rendering->policy->allow_incomplete, "incomplete", "", 0,
                 json_string_value(gap));
}
