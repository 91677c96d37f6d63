#include "model/finding.h"

#include <stdarg.h>
#include <stdio.h>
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

void cw_finding_set(struct cw_finding *finding, enum cw_rule rule, const char *format, ...)
{
    finding->rule = rule;
    finding->severity = rules[rule].severity;
    finding->bytes = finding->blocks = 0;
    finding->detail_count = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->message, sizeof finding->message, format, arguments);
    va_end(arguments);
}

void cw_finding_add(struct cw_finding *finding, uint32_t stack, const char *format, ...)
{
    if (finding->detail_count == CW_DETAILS_MAX)
        return;
    struct cw_detail *detail = &finding->details[finding->detail_count++];
    detail->stack = stack;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail->text, sizeof detail->text, format, arguments);
    va_end(arguments);
}
