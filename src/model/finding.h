/* A mistake in the program, as data. src/report/wording puts it into words. */
#pragma once

#include "model/facts.h"
#include "model/rules.h"
#include "model/transfer.h"

enum {
    CW_TEXT_MAX = 400
};

enum cw_mistake {
    CW_NO_MISTAKE,
#define CW_MISTAKE(name, ...) CW_MISTAKE_##name,
#include "model/mistakes.def"
};

#define CW_NO_FIELDS char none;
#define CW_MISTAKE(name, rule, ...) \
    struct cw_mistake_##name {      \
        __VA_ARGS__                 \
    };
#include "model/mistakes.def"

/* A stack id of 0 means no stack. */
struct cw_finding {
    enum cw_call call;
    uint32_t stack;
    uint32_t range; /* the NVTX range or scope around the call, or 0 */

    enum cw_mistake mistake;
    enum cw_rule rule;
    enum cw_severity severity;
    bool doubted; /* something that cannot be seen may make the program right */
    bool in_graph;
    uint32_t item; /* its place in a batch or a graph, counted from 1 */
    enum cw_side_role side;
    uint64_t address; /* the pointer or handle at fault, or 0 */
    struct cw_block_facts block;
    const char *kernel;   /* its symbol, if one kernel is certainly at fault */
    struct cw_tally held; /* by a leak or a growth */
    union {
#define CW_MISTAKE(name, ...) struct cw_mistake_##name name;
#include "model/mistakes.def"
    };
};

/* Starts a finding at its rule's usual severity; `call`, `stack` and `range` are left as they are.
 */
void cw_finding_start(struct cw_finding *finding, enum cw_mistake mistake);

/* The same, with the mistake's own fields: CW_FOUND(&finding, other_pitch, .pitch = 512). */
#define CW_FOUND(finding, name, ...)               \
    (cw_finding_start(finding, CW_MISTAKE_##name), \
     (finding)->name = (struct cw_mistake_##name){__VA_ARGS__})

/* The block may be NULL. */
void cw_finding_locate(struct cw_finding *finding, uint64_t address, const struct cw_block *block);

/* An error is certain, so doubt makes it a warning. */
void cw_finding_doubt(struct cw_finding *finding);
