#include <string.h>

#include "cli/cli.h"
#include "report/formats/explain.h"

static int refuse(const char *name, const char *id)
{
    g_autoptr(GString) near = g_string_new("");
    for (int rule = 0; *id && rule < CW_RULE_COUNT; rule++)
        if (strstr(cw_rule_id(rule), id) || strstr(id, cw_rule_id(rule)))
            g_string_append_printf(near, "%s%s", near->len ? " or " : "", cw_rule_id(rule));
    if (near->len)
        return cw_fail("no rule is named '%s'; did you mean %s?", name, near->str);
    return cw_fail("no rule is named '%s'; `cuwarden explain` lists them", name);
}

int cw_command_explain(int argc, char **argv)
{
    gboolean markdown = false;
    const GOptionEntry entries[] = {
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &markdown, "Print all rules as a page of the manual",
         NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[RULE]");
    g_option_context_set_summary(
        context, "Explains a rule with a wrong and a right example, or lists the rules.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!cw_parse_options(context, &argc, &argv))
        return CW_EXIT_FAILED;
    if (argc > (markdown ? 1 : 2))
        return cw_fail("explain takes one rule, or --markdown; see `cuwarden explain --help`");
    if (argc == 1) {
        (markdown ? cw_print_rules_page : cw_list_rules)(stdout);
        return 0;
    }
    g_autofree char *id = g_strdelimit(g_ascii_strdown(argv[1], -1), "_ ", '-');
    enum cw_rule rule;
    if (!cw_rule_from_id(id, &rule))
        return refuse(argv[1], id);
    cw_explain_rule(stdout, rule);
    return 0;
}
