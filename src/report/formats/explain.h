/* The rules in words, from model/rules.def. */
#pragma once

#include <stdio.h>

#include "model/finding.h"

struct cw_rule_text {
    const char *id;
    enum cw_severity severity;
    const char *meaning, *explanation, *wrong, *right;
};

extern const struct cw_rule_text cw_rule_texts[CW_RULE_COUNT];

void cw_explain_rule(FILE *out, enum cw_rule rule);
void cw_list_rules(FILE *out);
/* Every rule, as Markdown; docs/rules.md has its table. */
void cw_print_rules_page(FILE *out);
