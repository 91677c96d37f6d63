/* Finds the loops that can be checked once instead of in each round: one basic block, in which the
 * addresses and the counter move in equal steps. Such a loop gets a copy without checks, which the
 * assembler is free to unroll. */
#include "plan.h"

enum {
    MAX_STATEMENTS = 1024,
    MAX_GROUPS = 24
};

/* How a value changes from round to round. */
static enum cw_motion motion_of(const struct cw_function *function, const struct cw_loop *loop,
                                const struct cw_token *token)
{
    const struct cw_name *name = cw_register(token);
    if (!name)
        return token && token->kind == CW_TOKEN_WORD && !token->name && !cw_is_constant_word(token)
                   ? CW_MOVES_FREELY
                   : CW_STAYS;
    if (token->writer >= 0)
        return function->statements[token->writer].motion;
    return name->loop != loop ? CW_STAYS : name->is_induction ? CW_STEPS : CW_MOVES_FREELY;
}

static enum cw_motion operand_motion(const struct cw_function *function, const struct cw_loop *loop,
                                     const struct cw_operand *operand)
{
    enum cw_motion most = CW_STAYS;
    CW_EACH_TOKEN (token, operand)
        if (motion_of(function, loop, token) > most)
            most = motion_of(function, loop, token);
    return most;
}

static enum cw_motion result_motion(const struct cw_function *function, const struct cw_loop *loop,
                                    const struct cw_statement *statement)
{
    if (!cw_is_integer_arithmetic(statement))
        return CW_MOVES_FREELY;
    enum cw_motion inputs[5] = {CW_STAYS}, most = CW_STAYS;
    for (uint32_t i = 1; i < statement->operand_count; i++) {
        enum cw_motion motion = operand_motion(function, loop, &statement->operands[i]);
        inputs[i < CW_COUNT(inputs) ? i : 0] = motion;
        most = motion > most ? motion : most;
    }
    if (most != CW_STEPS)
        return most;
    if (cw_has(statement, ".hi .sat .u8 .s8 .u16 .s16"))
        return CW_MOVES_FREELY;
    bool is_linear = cw_op_is(statement, "mov cvt cvta add sub neg") ||
                     (cw_op_is(statement, "mul mad") && (!inputs[1] || !inputs[2])) ||
                     (cw_op_is(statement, "shl") && !inputs[2]);
    return is_linear && cw_operand(statement, 1)->kind != CW_OPERAND_LIST ? CW_STEPS
                                                                          : CW_MOVES_FREELY;
}

/* Whether each round ends by giving the register its old value plus something that stays. */
static bool is_induction(const struct cw_function *function, const struct cw_loop *loop,
                         const struct cw_name *name)
{
    for (int32_t at = name->writer_in_loop; name->bits == 32 || name->bits == 64;) {
        const struct cw_statement *step = &function->statements[at];
        const struct cw_operand *old = cw_operand(step, 1), *added = cw_operand(step, 2);
        if (cw_op_is(step, "add") && operand_motion(function, loop, old) == CW_STAYS) {
            old = added;
            added = cw_operand(step, 1);
        }
        if (!cw_op_is(step, "mov add sub") || !cw_is_integer_arithmetic(step) ||
            step->modifier_count != 1 || step->bits != name->bits || !cw_plain_register(old) ||
            operand_motion(function, loop, added) != CW_STAYS)
            return false;
        if ((at = old->tokens->writer) < 0)
            return old->tokens->name == name;
    }
    return false;
}

static void classify(struct cw_function *function, const struct cw_loop *loop)
{
    for (uint32_t i = loop->first; i <= loop->last; i++)
        function->statements[i].motion = result_motion(function, loop, &function->statements[i]);
}

static void find_inductions(struct cw_arena *arena, struct cw_function *function,
                            struct cw_loop *loop)
{
    for (uint32_t i = loop->first; i <= loop->last; i++) {
        const struct cw_operand *results = cw_destination(&function->statements[i]);
        CW_EACH_TOKEN (token, results)
            if (cw_register(token)) {
                token->name->loop = loop;
                token->name->writer_in_loop = (int32_t)i;
                token->name->is_induction = token->name->is_rehearsed = false;
            }
    }
    classify(function, loop);
    for (uint32_t i = loop->first; i <= loop->last; i++) {
        struct cw_name *name = cw_plain_register(cw_destination(&function->statements[i]));
        if (name && name->writer_in_loop == (int32_t)i && is_induction(function, loop, name))
            *CW_APPEND(arena, loop->rehearsed, loop->rehearsed_count) = name;
    }
    loop->induction_count = loop->rehearsed_count;
    for (uint32_t i = 0; i < loop->induction_count; i++)
        loop->rehearsed[i]->is_induction = loop->rehearsed[i]->is_rehearsed = true;
    classify(function, loop);
}

static void list_rehearsed(struct cw_arena *arena, struct cw_function *function,
                           struct cw_loop *loop)
{
    for (uint32_t i = loop->first; i < loop->branch; i++) {
        const struct cw_statement *statement = &function->statements[i];
        struct cw_name *name = cw_plain_register(cw_destination(statement));
        if ((statement->motion != CW_MOVES_FREELY || statement == loop->condition) &&
            !name->is_rehearsed) {
            name->is_rehearsed = true;
            *CW_APPEND(arena, loop->rehearsed, loop->rehearsed_count) = name;
        }
    }
}

static bool has_steady_accesses(const struct cw_function *function, struct cw_loop *loop)
{
    uint32_t groups = 0;
    for (uint32_t i = loop->first; i <= loop->last; i++) {
        const struct cw_statement *statement = &function->statements[i];
        /* These must be the same instruction for more threads than a warp's. A loop that is not to
         * be unrolled is most often the short remainder of one that was. */
        if (statement->stop || statement->kind == CW_DIRECTIVE ||
            (cw_op_is(statement, "bar barrier wgmma tcgen05 setmaxnreg") &&
             !cw_has(statement, ".warp")))
            return false;
        for (const struct cw_group *group = statement->check ? statement->check->groups : NULL;
             group; group = group->next, groups++) {
            const struct cw_access *access = group->first;
            loop->has_global |= cw_is_global(access);
            if (motion_of(function, loop, group->base) == CW_MOVES_FREELY || access->skipped_if ||
                motion_of(function, loop, access->guard) != CW_STAYS ||
                motion_of(function, loop, access->size) != CW_STAYS)
                return false;
        }
    }
    return groups && groups <= MAX_GROUPS;
}

static bool find_condition(const struct cw_function *function, struct cw_loop *loop)
{
    const struct cw_statement *branch = &function->statements[loop->branch];
    if (branch->guard->writer < 0)
        return false;
    const struct cw_statement *test = loop->condition =
        &function->statements[branch->guard->writer];
    enum cw_motion a = operand_motion(function, loop, cw_operand(test, 1));
    enum cw_motion b = operand_motion(function, loop, cw_operand(test, 2));
    loop->goes_on_if = branch->is_negated == (loop->branch != loop->last);
    return cw_op_is(test, "setp") && cw_is_integer_arithmetic(test) && test->operand_count == 3 &&
           test->bits >= 32 && cw_operand(test, 1)->count <= 2 && cw_operand(test, 2)->count <= 2 &&
           a != CW_MOVES_FREELY && b != CW_MOVES_FREELY && (a || b);
}

/* A loop ends with `@p bra start`, or with `@p bra out` and `bra start`. */
static void consider(struct cw_program *program, struct cw_function *function, uint32_t block,
                     uint32_t branch)
{
    struct cw_statement *statements = function->statements;
    for (uint32_t last = branch; last <= branch + 1 && last < function->statement_count; last++) {
        const struct cw_name *label = cw_base_name(cw_operand(&statements[last], 0));
        if (!cw_op_is(&statements[last], "bra") || !label || label->kind != CW_NAME_LABEL ||
            label->index != block || (last > branch && statements[last].guard))
            continue;
        struct cw_loop *loop = CW_NEW(program->arena, struct cw_loop);
        *loop = (struct cw_loop){.first = block + 1, .branch = branch, .last = last};
        find_inductions(program->arena, function, loop);
        if (find_condition(function, loop) && has_steady_accesses(function, loop)) {
            list_rehearsed(program->arena, function, loop);
            statements[loop->first].loop = statements[last].loop = loop;
        }
        return;
    }
}

void cw_find_steady_loops(struct cw_program *program)
{
    CW_EACH_FUNCTION (function, program)
        for (uint32_t i = 0, block = 0; i < function->statement_count; i++) {
            const struct cw_statement *statement = &function->statements[i];
            block = statement->starts_block ? i : block;
            if (cw_op_is(statement, "bra") && statement->guard && i > block + 1 &&
                i - block < MAX_STATEMENTS)
                consider(program, function, block, i);
        }
}
