/* The rules that findings are filed under: see rules.def. */
#pragma once

#include <stdbool.h>

enum cw_severity {
    CW_WARNING,
    CW_ERROR
};

enum cw_rule {
#define CW_RULE(name, ...) CW_RULE_##name,
#include "model/rules.def"
    CW_RULE_COUNT
};

enum cw_rule_trait {
    CW_NEEDS_STRICT = 1,
    CW_IS_LEAK = 2,        /* judged at exit; its bytes add up, and a library may own them */
    CW_GOES_BY_WORDS = 4,  /* a test fixture gives all one stack, so the message tells them apart */
    CW_WAS_API_FAILURE = 8 /* what was written to accept that rule accepts this one too */
};

bool cw_rule_has(enum cw_rule rule, enum cw_rule_trait trait);
const char *cw_rule_id(enum cw_rule rule);
bool cw_rule_from_id(const char *id, enum cw_rule *rule);
const char *cw_severity_name(enum cw_severity severity);
enum cw_severity cw_rule_severity(enum cw_rule rule);
