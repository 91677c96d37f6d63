#include "report/formats/explain.h"

#include <string.h>

enum {
    WIDTH = 80
};

const struct cw_rule_text cw_rule_texts[CW_RULE_COUNT] = {
#define CW_RULE(name, id, severity, traits, meaning, explanation, wrong, right) \
    {id, CW_##severity, meaning, explanation, wrong, right},
#include "model/rules.def"
};

static void print_wrapped(FILE *out, const char *text)
{
    for (int column = 0; *text;) {
        int length = (int)strcspn(text, " ");
        bool fits = column + 1 + length <= WIDTH;
        fprintf(out, "%s%.*s", !column ? "" : fits ? " " : "\n", length, text);
        column = column && fits ? column + 1 + length : length;
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_example(FILE *out, const char *heading, const char *code)
{
    fprintf(out, "\n%s:\n\n", heading);
    while (*code) {
        int length = (int)strcspn(code, "\n");
        fprintf(out, "    %.*s\n", length, code);
        code += length + (code[length] == '\n');
    }
}

static void print_body(FILE *out, const struct cw_rule_text *text)
{
    print_wrapped(out, text->meaning);
    fputc('\n', out);
    print_wrapped(out, text->explanation);
    print_example(out, "Wrong", text->wrong);
    print_example(out, "Right", text->right);
}

void cw_explain_rule(FILE *out, enum cw_rule rule)
{
    const struct cw_rule_text *text = &cw_rule_texts[rule];
    fprintf(out, "%s (%s)\n\n", text->id, cw_severity_name(text->severity));
    print_body(out, text);
    fprintf(out,
            "\nTo accept one place, put `%s:FUNCTION` in a --suppressions file.\n"
            "To turn the rule off, use --severity %s=off.\n",
            text->id, text->id);
}

void cw_list_rules(FILE *out)
{
    for (const struct cw_rule_text *text = cw_rule_texts; text < cw_rule_texts + CW_RULE_COUNT;
         text++)
        fprintf(out, "%-23s %-8s %s\n", text->id, cw_severity_name(text->severity), text->meaning);
    fputs("\n`cuwarden explain RULE` shows a wrong and a right example.\n", out);
}

void cw_print_rules_page(FILE *out)
{
    fputs(
        "# Rules\n\n"
        "An error is certain, and a warning is likely. One mistake gives one finding, the most\n"
        "specific. `cuwarden explain RULE` prints a section of this page, and [ci.md](ci.md) says\n"
        "how to change a rule's severity or accept a finding.\n\n"
        "| Rule | Severity | Meaning |\n| --- | --- | --- |\n",
        out);
    const struct cw_rule_text *text, *end = cw_rule_texts + CW_RULE_COUNT;
    for (text = cw_rule_texts; text < end; text++)
        fprintf(out, "| [`%s`](#%s) | %s | %s |\n", text->id, text->id,
                cw_severity_name(text->severity), text->meaning);
    for (text = cw_rule_texts; text < end; text++) {
        fprintf(out, "\n## %s\n\n", text->id);
        print_body(out, text);
    }
}
