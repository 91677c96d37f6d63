/* A function's basic blocks and loops, and which statement gives each register its value.
 *
 * A span is a run of blocks that a thread goes through from end to end, except that it may skip
 * short ones: the arms of an `if`. One check can serve a whole span, and the assembler can then
 * still turn those arms into predicated instructions. */
#include "program.h"

enum {
    MAX_SKIPPED = 40 /* statements in an arm */
};

static void mark_blocks_and_loops(struct cw_arena *arena, struct cw_function *function)
{
    /* A loop is what lies between a branch and a label before it. */
    int32_t *opened = cw_allocate(arena, function->statement_count + 1, sizeof *opened);
    bool after_branch = true;
    CW_EACH_STATEMENT (statement, function) {
        statement->starts_block |= after_branch;
        after_branch = cw_op_is(statement, "bra brx call ret exit trap brkpt");
        for (uint32_t i = 0; i < statement->token_count; i++) {
            struct cw_name *name = statement->tokens[i].name;
            if (name)
                name->mention_count++;
            if (!name || name->kind != CW_NAME_LABEL)
                continue;
            function->statements[name->index].starts_block = true;
            if (&function->statements[name->index] < statement && cw_op_is(statement, "bra")) {
                function->statements[name->index].starts_loop = true;
                opened[name->index]++;
                opened[statement - function->statements + 1]--;
            }
        }
    }
    int32_t depth = 0;
    for (uint32_t i = 0, block = 0; i < function->statement_count; i++) {
        struct cw_statement *statement = &function->statements[i];
        statement->is_in_loop = (depth += opened[i]) > 0;
        statement->starts_span = statement->starts_block;
        statement->block = block = statement->starts_block ? i : block;
    }
}

static bool writes(const struct cw_statement *statement, const struct cw_name *name)
{
    const struct cw_operand *results = cw_destination(statement);
    CW_EACH_TOKEN (token, results)
        if (token->name == name)
            return true;
    return false;
}

/* NULL unless this branch alone leads there. */
static struct cw_statement *own_target(struct cw_function *function,
                                       const struct cw_statement *branch)
{
    const struct cw_name *label = cw_base_name(cw_operand(branch, 0));
    return label && label->kind == CW_NAME_LABEL && label->mention_count == 1
               ? &function->statements[label->index]
               : NULL;
}

static bool is_jump(const struct cw_statement *statement)
{
    return cw_op_is(statement, "bra") && !statement->guard;
}

/* The label or the jump that ends an arm of this branch. NULL if the arm is not short and plain. */
static struct cw_statement *end_of_arm(const struct cw_function *function,
                                       const struct cw_statement *branch,
                                       struct cw_statement *first)
{
    const struct cw_statement *end = function->statements + function->statement_count;
    for (struct cw_statement *at = first; at < end && at - first < MAX_SKIPPED; at++) {
        if (at->kind == CW_LABEL || is_jump(at))
            return at;
        if (at->guard || cw_op_is(at, "brx call ret exit trap brkpt") ||
            writes(at, branch->guard->name))
            break;
    }
    return NULL;
}

/* An `if` is `@p bra second; FIRST; second:`, or with an `else` it is
 * `@p bra second; FIRST; bra join; second: SECOND; join:`. Either may begin with
 * `@p bra first; bra second; first:` instead. */
static void mark_if_skipping(struct cw_function *function, struct cw_statement *branch)
{
    struct cw_statement *first = branch + 1, *second = own_target(function, branch);
    bool leads_to_first = second == first + 1 && is_jump(first);
    if (leads_to_first) {
        second = own_target(function, first);
        first += 2;
    }
    struct cw_statement *end = end_of_arm(function, branch, first), *join = second;
    if (!second || !end)
        return;
    if (end != second) {
        join = is_jump(end) && end + 1 == second ? own_target(function, end) : NULL;
        if (!join || end_of_arm(function, branch, second + 1) != join)
            return;
    }
    for (struct cw_statement *at = branch + 1; at < join; at++) {
        at->skipped_by = branch;
        at->runs_if_taken = (at < second) == leads_to_first;
        at->starts_span = false;
    }
    join->starts_span = false;
}

static void note_writer(const struct cw_statement *statement, int32_t index, bool is_real)
{
    const struct cw_operand *written = cw_destination(statement);
    if (cw_op_is(statement, "st") && statement->space == CW_SPACE_PARAMETER)
        written = cw_operand(statement, 0);
    CW_EACH_TOKEN (token, written) {
        struct cw_name *name = token->name;
        if (!name || (name->kind != CW_NAME_REGISTER && name->kind != CW_NAME_PARAMETER))
            continue;
        name->settled_at = index;
        name->writer = is_real ? index : name->writer;
        name->write_count += is_real;
    }
}

static void link_writers(struct cw_function *function)
{
    int32_t span = 0, index = 0;
    CW_EACH_STATEMENT (statement, function) {
        if (statement->starts_span)
            span = index;
        /* What a block that may be skipped has written is known only at the label after it. */
        if (statement->starts_block && !statement->starts_span)
            for (const struct cw_statement *at = statement - 1; at->skipped_by; at--)
                note_writer(at, index, false);
        for (uint32_t i = 0; i < statement->token_count; i++) {
            const struct cw_name *name = cw_register(&statement->tokens[i]);
            if (name && name->writer >= span)
                statement->tokens[i].writer = name->settled_at;
        }
        note_writer(statement, index++, true);
    }
}

void cw_find_flow(struct cw_arena *arena, struct cw_function *function)
{
    mark_blocks_and_loops(arena, function);
    CW_EACH_STATEMENT (statement, function)
        if (cw_op_is(statement, "bra") && statement->guard)
            mark_if_skipping(function, statement);
    link_writers(function);
}
