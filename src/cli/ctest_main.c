/* cuwarden-ctest: answers to the command line that CTest gives compute-sanitizer, and writes the
 * kind of log that CTest counts defects in. */
#include <errno.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run.h"
#include "cli/system.h"
#include "report/text.h"

#define MARK "========= "

struct sanitizer_options {
    char *tool, *leak_check;
};

static void add_sanitizer_flags(GOptionContext *context, struct sanitizer_options *options)
{
    const GOptionEntry entries[] = {{"tool", 0, 0, G_OPTION_ARG_STRING, &options->tool,
                                     "memcheck, or initcheck for the strict checks", "TOOL"},
                                    {"leak-check", 0, 0, G_OPTION_ARG_STRING, &options->leak_check,
                                     "full (default) or no", "LEVEL"},
                                    {0}};
    g_option_context_add_main_entries(context, entries, NULL);
}

static void set(char **option, const char *value)
{
    g_free(*option);
    *option = g_strdup(value);
}

static bool translate(const struct sanitizer_options *asked, struct cw_run_options *options)
{
    if (g_strcmp0(asked->tool, "initcheck") == 0) {
        set(&options->library[CW_OPTION_strict], "1");
    } else if (asked->tool && strcmp(asked->tool, "memcheck") != 0) {
        cw_say("--tool takes memcheck or initcheck, not '%s'", asked->tool);
        return false;
    }
    if (g_strcmp0(asked->leak_check, "no") == 0) {
        cw_run_options_add_severities(options, "leak=off");
    } else if (asked->leak_check && strcmp(asked->leak_check, "full") != 0) {
        cw_say("--leak-check takes full or no, not '%s'", asked->leak_check);
        return false;
    }
    /* A suite has tests without CUDA, and would leave a trace for each of its tests. */
    options->outputs.allow_no_cuda = TRUE;
    if (!options->folder && !options->relay_text)
        set(&options->library[CW_OPTION_trace], "0");
    return true;
}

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

static void write_finding(FILE *log, const json_t *finding)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return;
    cw_print_finding(&(struct cw_text){.out = memory}, finding);
    cw_print_finding_end(&(struct cw_text){.out = memory}, finding);
    fclose(memory);
    const char *rule = cw_text_at(finding, "rule");
    write_defect(log, strcmp(rule, "leak") == 0 ? "memory leak" : rule, text);
}

static void write_log(FILE *log, const char *report_path)
{
    g_autoptr(json_t) report = json_load_file(report_path, 0, NULL);
    size_t index;
    json_t *entry;
    fputs(MARK "CUWARDEN\n", log);
    json_array_foreach (json_object_get(report, "findings"), index, entry)
        write_finding(log, entry);
    json_array_foreach (json_object_get(report, "gaps"), index, entry)
        write_defect(log, "incomplete check", json_string_value(entry));
    if (!report)
        write_defect(log, "incomplete check", "cuwarden wrote no report.");
}

static int run_with_log(struct cw_run_options *options, const char *log_path)
{
    FILE *log = fopen(log_path, "we");
    if (!log)
        return cw_fail("cannot write %s: %s", log_path, g_strerror(errno));
    char **report_path = &options->outputs.paths[CW_OUTPUT_JSON];
    bool is_wanted = *report_path != NULL;
    if (!is_wanted)
        *report_path = g_strconcat(log_path, ".json", NULL);
    int status = cw_run(options);
    write_log(log, *report_path);
    if (!is_wanted)
        unlink(*report_path);
    return fclose(log) == 0 || status ? status
                                      : cw_fail("cannot write %s: %s", log_path, g_strerror(errno));
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    /* Whole lines, since ranks and parallel tests share one stderr. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    g_set_prgname("cuwarden-ctest");
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("cuwarden-ctest " CUWARDEN_VERSION) < 0;

    g_autoptr(GOptionContext) context = g_option_context_new("PROGRAM [ARGUMENT...]");
    g_option_context_set_summary(
        context,
        "The checker for `ctest -T memcheck`, with MEMORYCHECK_TYPE set to CudaSanitizer.\n"
        "It is `cuwarden run --allow-no-cuda --no-trace`, but --log-file gets the findings "
        "in the form that CTest counts.");
    struct sanitizer_options asked = {0};
    add_sanitizer_flags(context, &asked);
    struct cw_run_options options;
    int status = CW_EXIT_FAILED;
    if (cw_run_options_parse(&options, context, argc, argv) && translate(&asked, &options)) {
        g_autofree char *log_path = g_steal_pointer(&options.library[CW_OPTION_log_file]);
        status = log_path ? run_with_log(&options, log_path) : cw_run(&options);
    }
    cw_run_options_clear(&options);
    g_free(asked.tool);
    g_free(asked.leak_check);
    return status;
}
