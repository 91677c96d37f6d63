/* A summary for a pull request or a job's page. */
#include <string.h>

#include "report/formats/formats.h"

enum {
    FINDINGS_SHOWN = 50 /* GitHub takes 1 MiB for a step's summary */
};

/* In a code span nothing from the program becomes markup, a link or a mention. */
static void print_code(FILE *out, const char *text, bool in_table)
{
    g_autoptr(GString) fence = g_string_new("`");
    while (strstr(text, fence->str))
        g_string_append_c(fence, '`');
    g_autofree char *plain = cw_plain_text(text);
    g_autoptr(GString) code = g_string_new(plain);
    if (in_table)
        g_string_replace(code, "|", "\\|", 0);
    const char *padding = fence->len > 1 || !*text ? " " : "";
    fprintf(out, "%s%s%s%s%s", fence->str, padding, code->str, padding, fence->str);
}

static void print_indented(FILE *out, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(out, "%s%s\n", **line ? "    " : "", *line);
}

static void print_sentences(FILE *out, const char *heading, const json_t *sentences)
{
    CW_EACH (sentence, sentences) {
        if (!sentence_index)
            fprintf(out, "\n### %s\n\n", heading);
        g_autofree char *plain = cw_plain_text(json_string_value(sentence));
        print_indented(out, plain);
    }
}

static void print_findings(FILE *out, const struct cw_rendering *rendering)
{
    const json_t *findings = json_object_get(rendering->report, "findings");
    size_t count = json_array_size(findings), shown = MIN(count, FINDINGS_SHOWN);
    if (!count)
        return;
    fputs("\n| Severity | Rule | Where | Count |\n| --- | --- | --- | ---: |\n", out);
    for (size_t i = 0; i < shown; i++) {
        const json_t *finding = json_array_get(findings, i);
        g_autofree char *site = cw_frame_text(json_object_get(finding, "site"), rendering->root);
        fprintf(out, "| %s | ", cw_text_is(finding, "severity", "error") ? "**error**" : "warning");
        print_code(out, cw_text_at(finding, "rule"), true);
        fputs(" | ", out);
        print_code(out, site, true);
        fprintf(out, " | %" G_GUINT64_FORMAT " |\n", cw_number_at(finding, "count"));
    }
    if (count > shown)
        fprintf(out, "\nThere are %zu more; `cuwarden report` shows all.\n", count - shown);
    fputs("\n<details><summary>The findings in full</summary>\n\n", out);
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *text = cw_finding_text(rendering, json_array_get(findings, i));
        print_indented(out, text);
        fputc('\n', out);
    }
    fputs("</details>\n", out);
}

void cw_format_markdown(FILE *out, const struct cw_rendering *rendering)
{
    static const char *const verdicts[] = {"passed", "failed", "incomplete"};
    fprintf(out, "## cuwarden: %s\n\n",
            verdicts[cw_policy_verdict(rendering->policy, rendering->report)]);
    g_autofree char *summary = NULL;
    size_t size;
    struct cw_text text = {open_memstream(&summary, &size), false, rendering->root};
    if (text.out) {
        cw_print_summary(&text, rendering->report);
        fclose(text.out);
        print_indented(out, g_strchomp(summary));
    }
    print_findings(out, rendering);
    print_sentences(out, "What is missing", json_object_get(rendering->report, "gaps"));
    print_sentences(out, "Notes", json_object_get(rendering->report, "notes"));
}
