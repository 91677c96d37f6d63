/* A function's basic blocks and loops, and which statement gives each register its value.
 *
 * A span is a run of blocks that a thread goes through from end to end, except that it may skip a
 * short one: what an `if` without an `else` compiles to. One check can serve a whole span. */
#include "program.h"

enum {
    MAX_SKIPPED = 40 /* statements */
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

static void mark_if_skipping(struct cw_function *function, struct cw_statement *branch)
{
    const struct cw_name *label = cw_base_name(cw_operand(branch, 0));
    if (!label || label->kind != CW_NAME_LABEL || label->mention_count != 1)
        return;
    struct cw_statement *end = &function->statements[label->index];
    if (end <= branch + 1 || end - branch > MAX_SKIPPED)
        return;
    for (const struct cw_statement *at = branch + 1; at < end; at++)
        if (at->block != branch[1].block || at->guard || at->kind == CW_LABEL ||
            cw_op_is(at, "bra brx call ret exit trap brkpt") || writes(at, branch->guard->name))
            return;
    for (struct cw_statement *at = branch + 1; at < end; at++)
        at->skipped_by = branch;
    branch[1].starts_span = end->starts_span = false;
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
        if (statement->starts_block && !statement->starts_span && !statement->skipped_by)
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
