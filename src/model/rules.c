#include "model/rules.h"

#include <string.h>

static const struct {
    const char *id;
    enum cw_severity severity;
    unsigned traits;
} rules[CW_RULE_COUNT] = {
#define CW_RULE(name, id, severity, traits, ...) {id, CW_##severity, traits},
#include "model/rules.def"
};

const char *cw_rule_id(enum cw_rule rule)
{
    return rules[rule].id;
}

bool cw_rule_has(enum cw_rule rule, enum cw_rule_trait trait)
{
    return rules[rule].traits & trait;
}

bool cw_rule_from_id(const char *id, enum cw_rule *rule)
{
    for (int i = 0; i < CW_RULE_COUNT; i++) {
        if (!strcmp(rules[i].id, id)) {
            *rule = (enum cw_rule)i;
            return true;
        }
    }
    return false;
}

const char *cw_severity_name(enum cw_severity severity)
{
    return severity == CW_ERROR ? "error" : "warning";
}

enum cw_severity cw_rule_severity(enum cw_rule rule)
{
    return rules[rule].severity;
}
