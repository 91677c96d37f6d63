#include "cli/cli.h"

#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

void cw_set_up_process(void)
{
    /* Only the character set: numbers in reports must not follow the locale. */
    setlocale(LC_CTYPE, "");
    /* Whole lines, since ranks and parallel tests share one stderr. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    /* A large report is millions of small objects, which glibc's fast bins are slow to merge. */
    mallopt(M_MXFAST, 0);
}

G_GNUC_PRINTF(1, 0) static void say(const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    g_autoptr(GString) line = g_string_new("cuwarden: ");
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_iscntrl(character))
            g_string_append_printf(line, "\\x%02x", character);
        else
            g_string_append_unichar(line, character);
    }
    fprintf(stderr, "%s\n", line->str);
}

void cw_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

int cw_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return CW_EXIT_FAILED;
}

/* GLib keeps the separator when an operand after it starts with a dash. */
static void drop_separator(GOptionContext *context, int *argc, char **argv)
{
    /* Where options end at the first operand, any later one is an operand itself. */
    int end = g_option_context_get_strict_posix(context) ? MIN(*argc, 2) : *argc;
    for (int i = 1; i < end; i++) {
        if (strcmp(argv[i], "--") == 0) {
            memmove(&argv[i], &argv[i + 1], (size_t)(*argc - i - 1) * sizeof *argv);
            argv[--*argc] = NULL;
            return;
        }
    }
}

static void print_help(GOptionContext *context)
{
    g_autofree char *text = g_option_context_get_help(context, FALSE, NULL);
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\u2026", "...", 0);
    printf("%s\n", g_strchomp(plain->str));
}

static bool parse(GOptionContext *context, int *argc, char ***argv)
{
    /* GLib's own --help leaves out the options that commands share. */
    static gboolean wants_help;
    static const GOptionEntry help[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help, "Show this help", NULL}, {0}};
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, help, NULL);

    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error)) {
        cw_say("%s; see `%s --help`", error->message, g_get_prgname());
        return false;
    }
    if (wants_help) {
        print_help(context);
        exit(0);
    }
    drop_separator(context, argc, *argv);
    return true;
}

bool cw_parse_options(GOptionContext *context, int *argc, char ***argv)
{
    /* In the C locale of most containers, GLib would refuse any text that is not ASCII. */
    g_autofree char *locale = g_strdup(setlocale(LC_CTYPE, NULL));
    if (MB_CUR_MAX == 1)
        setlocale(LC_CTYPE, "C.UTF-8");
    bool parsed = parse(context, argc, argv);
    setlocale(LC_CTYPE, locale);
    return parsed;
}
