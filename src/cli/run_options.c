#include "cli/run_options.h"

#include <string.h>

#include "cli/cli.h"
#include "cli/launch/preload.h"
#include "cli/overwrite.h"
#include "report/offline/draft.h"
#include "report/safe_io.h"

#define DEFAULT_TRACE_LIMIT "16G"
#define DEFAULT_CHILDREN_SECONDS "5"

enum type {
    TEXT,
    FLAG,
    NUMBER,
    SIZE
};

static const struct library_option {
    const char *name;
    enum type type;
    const char *fallback, *meaning;
} library_options[] = {
#define CW_OPTION(name, type, fallback, meaning) {#name, type, fallback, meaning},
#include "process/options.def"
};

/* What GLib fills in, before it is checked. */
struct typed {
    char *trace_limit, *children_seconds;
    gboolean switches[CW_OPTION_COUNT];
    GStringChunk *texts;
};

static bool is_on_by_default(const struct library_option *option)
{
    return option->type == FLAG && strcmp(option->fallback, "1") == 0;
}

/* `run` sets the folder and the exit status itself, and the others are the report's flags. */
static bool has_own_flag(enum cw_library_option option)
{
    return option != CW_OPTION_folder && option != CW_OPTION_spare_folder &&
           option != CW_OPTION_exit_code && option != CW_OPTION_suppressions &&
           option != CW_OPTION_owners && option != CW_OPTION_severity;
}

static char *describe(const struct library_option *option)
{
    g_autoptr(GString) text = g_string_new(option->meaning);
    if (g_str_has_suffix(text->str, "."))
        g_string_truncate(text, text->len - 1);
    for (size_t i = 0; i < CW_OPTION_COUNT; i++) {
        g_autofree char *mention = g_strdup_printf("`%s`", library_options[i].name);
        g_autofree char *flag = g_strconcat("--", library_options[i].name, NULL);
        g_string_replace(text, mention, g_strdelimit(flag, "_", '-'), 0);
    }
    if (is_on_by_default(option)) {
        text->str[0] = g_ascii_tolower(text->str[0]);
        g_string_prepend(text, "Do not ");
    } else if (option->type != FLAG && *option->fallback) {
        g_string_append_printf(text, " (default: %s)", option->fallback);
    }
    return g_strdup(text->str);
}

static void add_library_flag(GOptionContext *context, enum cw_library_option which,
                             struct cw_run_options *options, struct typed *typed)
{
    static const char *const placeholders[] = {[TEXT] = "FILE", [NUMBER] = "N", [SIZE] = "SIZE"};
    const struct library_option *option = &library_options[which];
    g_autofree char *flag = g_strconcat(is_on_by_default(option) ? "no-" : "", option->name, NULL);
    g_autofree char *help = describe(option);
    bool is_switch = option->type == FLAG;
    GOptionEntry entries[2] = {{
        .long_name = g_string_chunk_insert(typed->texts, g_strdelimit(flag, "_", '-')),
        .arg = is_switch ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME,
        .arg_data = is_switch ? (void *)&typed->switches[which] : &options->library[which],
        .description = g_string_chunk_insert(typed->texts, help),
        .arg_description =
            which == CW_OPTION_kernel_filter ? "PATTERNS" : placeholders[option->type],
    }};
    g_option_context_add_main_entries(context, entries, NULL);
}

static void add_flags(GOptionContext *context, struct cw_run_options *options, struct typed *typed)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->folder,
         "The folder to record into (default: cuwarden-trace-N)", "TRACE"},
        {"no-gpu", 0, 0, G_OPTION_ARG_NONE, &options->no_gpu,
         "Use a stand-in for CUDA, in which kernels do not run", NULL},
        {"trace-limit", 0, 0, G_OPTION_ARG_STRING, &typed->trace_limit,
         "Stop recording at this size; 0 for never (default: " DEFAULT_TRACE_LIMIT ")", "SIZE"},
        {"relay", 0, 0, G_OPTION_ARG_STRING, &options->relay_text,
         "Stream the trace to an lttng-relayd", "HOST[:PORT:PORT]"},
        {"wait-children", 0, 0, G_OPTION_ARG_STRING, &typed->children_seconds,
         "Wait this long for children that outlive the program (default: " DEFAULT_CHILDREN_SECONDS
         ")",
         "SECONDS"},
        {0}};
    g_option_context_add_main_entries(context, entries, NULL);
    for (enum cw_library_option option = 0; option < CW_OPTION_COUNT; option++)
        if (has_own_flag(option))
            add_library_flag(context, option, options, typed);
    g_option_context_add_group(context, cw_outputs_group(&options->outputs));
}

static bool read_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = g_ascii_strtod(text, &end);
    bool is_number = end != text && (!*end || strcmp(end, "s") == 0) && *seconds >= 0;
    *seconds = MIN(*seconds, G_MAXINT);
    return is_number;
}

static bool read_values(struct cw_run_options *options, const struct typed *typed)
{
    for (size_t i = 0; i < CW_OPTION_COUNT; i++)
        if (typed->switches[i])
            options->library[i] = g_strdup(is_on_by_default(&library_options[i]) ? "0" : "1");

    const char *limit = typed->trace_limit ? typed->trace_limit : DEFAULT_TRACE_LIMIT;
    const char *wait = typed->children_seconds ? typed->children_seconds : DEFAULT_CHILDREN_SECONDS;
    if (!cw_parse_size(limit, &options->trace_limit))
        cw_say("--trace-limit takes a size such as 500M or 2G, not '%s'", limit);
    else if (!read_seconds(wait, &options->children_seconds))
        cw_say("--wait-children takes a number of seconds, not '%s'", wait);
    else if (options->relay_text && !cw_relay_parse(options->relay_text, &options->relay))
        cw_say("--relay takes HOST or HOST:CONTROL_PORT:DATA_PORT, not '%s'", options->relay_text);
    else if (options->relay_text && options->library[CW_OPTION_trace])
        cw_say("--relay and --no-trace contradict each other");
    else if (options->folder && !*options->folder)
        cw_say("-o needs the name of a folder");
    else if (!options->command[0])
        cw_say("no program to run; see `%s --help`", g_get_prgname());
    else
        return true;
    return false;
}

bool cw_run_options_parse(struct cw_run_options *options, GOptionContext *context, int argc,
                          char **argv)
{
    *options = (struct cw_run_options){0};
    struct typed typed = {.texts = g_string_chunk_new(1024)};
    add_flags(context, options, &typed);
    /* Everything from the program's name on is the program's. */
    g_option_context_set_strict_posix(context, TRUE);
    bool parsed = cw_parse_options(context, &argc, &argv);
    options->command = argv + 1;
    parsed = parsed && read_values(options, &typed);
    g_free(typed.trace_limit);
    g_free(typed.children_seconds);
    g_string_chunk_free(typed.texts);
    return parsed;
}

static void inherit(char **option, const char *value)
{
    if (!*option)
        *option = g_strdup(value);
}

void cw_run_options_inherit(struct cw_run_options *options, const struct cw_options *users)
{
    inherit(&options->library[CW_OPTION_log_file], users->log_file);
    inherit(&options->outputs.suppressions, users->suppressions);
    inherit(&options->outputs.owners, users->owners);
    if (users->severity)
        cw_run_options_add_severities(options, users->severity);
}

void cw_run_options_add_severities(struct cw_run_options *options, const char *list)
{
    g_autoptr(GStrvBuilder) lists = g_strv_builder_new();
    g_auto(GStrv) given = options->outputs.severities;
    g_strv_builder_add(lists, list);
    if (given)
        g_strv_builder_addv(lists, (const char **)given);
    options->outputs.severities = g_strv_builder_end(lists);
}

static bool is_for_program(char *const *command, const char *path)
{
    g_autofree char *program = g_find_program_in_path(command[0]);
    bool found = cw_is_same_file(path, program) || cw_is_same_file(path, "/dev/stdin");
    for (; *command; command++) {
        const char *equals = strchr(*command, '=');
        found |= cw_is_same_file(path, *command) || (equals && cw_is_same_file(path, equals + 1));
    }
    return found;
}

bool cw_run_may_write(const struct cw_run_options *options, char *const *path, GError **error)
{
    if (!*path)
        return true;
    struct cw_options users;
    cw_options_parse(&users, g_getenv("CUWARDEN_OPTIONS"), NULL, 0);
    bool allowed =
        cw_may_write(*path, (const char *[]){users.suppressions, users.owners}, 2, error);
    cw_options_clear(&users);
    if (allowed && g_file_test(*path, G_FILE_TEST_EXISTS) && !cw_is_stream(*path) &&
        is_for_program(options->command, *path))
        return cw_refuse(error, "%s is the program or is given to it, and is not overwritten",
                         *path);
    return allowed && cw_outputs_may_write(&options->outputs, path, error);
}

/* The program may change its folder before it starts a child. */
static void export_path(char ***environment, const char *name, const char *path)
{
    g_autofree char *whole = path ? cw_absolute_path(path) : NULL;
    if (whole)
        cw_preload_option(environment, name, whole);
}

void cw_run_options_export(const struct cw_run_options *options, char ***environment)
{
    for (size_t i = 0; i < CW_OPTION_COUNT; i++) {
        if (library_options[i].type == TEXT && i != CW_OPTION_kernel_filter)
            export_path(environment, library_options[i].name, options->library[i]);
        else if (options->library[i])
            cw_preload_option(environment, library_options[i].name, options->library[i]);
    }
    export_path(environment, "suppressions", options->outputs.suppressions);
    export_path(environment, "owners", options->outputs.owners);
    if (options->outputs.severity)
        cw_preload_option(environment, "severity", options->outputs.severity);
}

void cw_run_options_clear(struct cw_run_options *options)
{
    g_free(options->folder);
    g_free(options->relay_text);
    g_free(options->relay.host);
    for (size_t i = 0; i < CW_OPTION_COUNT; i++)
        g_free(options->library[i]);
    cw_outputs_clear(&options->outputs);
}
