/* Finds the loaded value that an address is computed from. If that is the poison, the access goes
 * astray, and mostly faults before its thread can report the load. */
#include "plan.h"

enum {
    MAX_DEPTH = 8,
    MAX_INDICES_IN_CHECK = 4 /* each holds a register until the check */
};

/* The load or atomic in global memory that gives a register its value, or NULL. */
static const struct cw_access *fetch_of(const struct cw_name *name)
{
    const struct cw_statement *fetch = cw_only_writer(name);
    if (!fetch && !name->has_other_source && !name->accumulates)
        fetch = name->load;
    return fetch && cw_op_is(fetch, "ld ldu atom") && fetch->access_count &&
                   cw_may_hold_poison(fetch->accesses) && fetch->bits >= 32 && name->bits <= 64
               ? fetch->accesses
               : NULL;
}

static bool is_known_at(const struct cw_function *function, const struct cw_token *token,
                        const struct cw_check *check)
{
    if (token->writer < (int32_t)check->at)
        return true;
    const struct cw_check *moved_to = function->statements[token->writer].moved_to;
    return moved_to && moved_to->at <= check->at;
}

/* From the last operand, where an index mostly stands. */
static bool find_index(struct cw_group *group, const struct cw_check *check,
                       const struct cw_token *token, int depth)
{
    const struct cw_name *name = token ? cw_register(token) : NULL;
    if (!name || depth == MAX_DEPTH)
        return false;
    const struct cw_function *function = group->first->function;
    const struct cw_access *fetch = fetch_of(name);
    if (fetch && is_known_at(function, token, check)) {
        group->index = token;
        group->index_fetch = fetch;
        return true;
    }
    const struct cw_statement *step =
        token->writer >= 0 ? &function->statements[token->writer] : cw_only_writer(name);
    if (!step || step->is_float || step->guard ||
        !cw_op_is(step, "mov cvt cvta add sub mul mad shl"))
        return false;
    for (uint32_t i = step->operand_count; i-- > 1;)
        if (cw_plain_register(&step->operands[i]) &&
            find_index(group, check, step->operands[i].tokens, depth + 1))
            return true;
    return false;
}

void cw_find_indices(struct cw_function *function)
{
    CW_EACH_STATEMENT (statement, function) {
        const struct cw_check *check = statement->check;
        unsigned count = 0;
        for (struct cw_group *group = check ? check->groups : NULL;
             group && count < MAX_INDICES_IN_CHECK; group = group->next)
            count += find_index(group, check, group->base, 0);
    }
}
