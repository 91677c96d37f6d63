/* Any bytes as a journal, through to every format of the report. */
#include "report/formats/formats.h"
#include "report/offline/diff.h"
#include "report/offline/journals.h"
#include "report/offline/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "we");
    g_autoptr(json_t) report = cw_report_new();
    g_autoptr(json_t) journals = cw_journals_new();
    if (!cw_journals_add_text(journals, (const char *)data, size, "input",
                              json_object_get(report, "gaps"), NULL))
        return 0;
    struct cw_policy policy = {0};
    cw_report_build(report, journals, &policy);
    if (cw_flag_at(report, "passed") && json_array_size(json_object_get(report, "gaps")))
        abort();

    struct cw_text text = {out, false, "/src"};
    cw_print_report(&text, report);
    cw_print_closing(&text, report, false);
    cw_format *const formats[] = {cw_format_json,        cw_format_sarif,  cw_format_junit,
                                  cw_format_markdown,    cw_format_github, cw_format_baseline,
                                  cw_format_suppressions};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        formats[i](out, &(struct cw_rendering){report, &policy, "/src", NULL});
    g_autoptr(json_t) empty = cw_report_new();
    g_autoptr(json_t) diff =
        cw_diff(&(struct cw_diff_side){.report = empty}, &(struct cw_diff_side){.report = report});
    cw_print_diff(&text, diff);
    return 0;
}
