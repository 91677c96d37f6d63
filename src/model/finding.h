/* A mistake in the program, in words, with the stacks that belong to it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/calls.h"

enum cw_severity {
    CW_WARNING,
    CW_ERROR
};

enum cw_rule {
#define CW_RULE(name, ...) CW_RULE_##name,
#include "model/rules.def"
    CW_RULE_COUNT
};

enum {
    CW_TEXT_MAX = 400,
    CW_DETAILS_MAX = 12
};

/* One sentence or two under the headline. A stack id of 0 means no stack. */
struct cw_detail {
    char text[CW_TEXT_MAX];
    uint32_t stack;
};

struct cw_finding {
    enum cw_rule rule;
    enum cw_severity severity;
    enum cw_call call;
    uint32_t stack;
    uint32_t range;         /* the NVTX range or scope around the call, or 0 */
    uint64_t bytes, blocks; /* how much a leak or a growth holds */
    char message[CW_TEXT_MAX];
    unsigned detail_count;
    struct cw_detail details[CW_DETAILS_MAX];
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

/* Starts a finding at its rule's usual severity; `call`, `stack` and `range` are left as they are.
 */
__attribute__((format(printf, 3, 4))) void
cw_finding_set(struct cw_finding *finding, enum cw_rule rule, const char *format, ...);
__attribute__((format(printf, 3, 4))) void cw_finding_add(struct cw_finding *finding,
                                                          uint32_t stack, const char *format, ...);
