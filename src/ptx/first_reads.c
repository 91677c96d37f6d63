/* Finds the accesses that compute with what an argument's block held before the launch: those that
 * none of the kernel's own writes through that argument can come before. */
#include "plan.h"

/* Of one pointer. */
struct writes {
    const struct cw_access *first;  /* NULL if there is none */
    struct cw_access *leading_read; /* the first that is sure to be made, in the latest block */
    bool some_in_functions, some_unled;
};

static bool needs_value(const struct cw_access *access)
{
    return access->limit == CW_LIMIT_POINTER && !access->alternative &&
           (access->is_probed || access->is_used_at_once);
}

static bool overwrites(const struct cw_access *access)
{
    return cw_is_global(access) && access->action != CW_PTX_READ && !access->is_probed;
}

static bool share_block(const struct cw_access *a, const struct cw_access *b)
{
    return a && a->function == b->function && a->statement->block == b->statement->block;
}

static void note_write(const struct cw_program *program, const struct cw_access *access,
                       struct writes *writes)
{
    if (!writes->first)
        writes->first = access;
    writes->some_in_functions |= access->function != program->kernel;
    if (share_block(writes->leading_read, access))
        writes->leading_read->is_first_read = true;
    else
        writes->some_unled = true;
}

/* For a flag, behind which another block or a later kernel writes. */
static bool may_wait(const struct cw_access *access)
{
    const struct cw_statement *statement = access->statement;
    if (!cw_is_global(access))
        return false;
    if (access->action == CW_PTX_READ)
        return cw_has(statement, ".volatile .acquire .relaxed");
    const struct cw_name *result = cw_plain_register(cw_destination(statement));
    return cw_has(statement, ".cas .exch") ||
           (statement->is_in_loop && result && result->is_observed);
}

/* Returns false if nothing can be said of any pointer after it. */
static bool note_access(const struct cw_program *program, struct cw_access *access,
                        struct writes *by_pointer)
{
    if (may_wait(access))
        return false;
    if (access->limit != CW_LIMIT_POINTER)
        return access->limit != CW_LIMIT_TABLE || !overwrites(access);
    struct writes *writes = &by_pointer[access->extent];
    if (overwrites(access)) {
        note_write(program, access, writes);
        if (access->alternative)
            note_write(program, access, &by_pointer[access->alternative]);
    } else if (needs_value(access) && !access->statement->guard &&
               !share_block(writes->leading_read, access)) {
        writes->leading_read = access;
    }
    return true;
}

/* Where each write has a read before it in its block, as in `sum[i] += x`, the kernel's first write
 * has one too. Otherwise the text's order counts, except that behind a barrier another warp may
 * have run a later branch. */
static bool comes_first(const struct cw_program *program, const struct cw_access *access,
                        const struct writes *writes, const struct cw_statement *first_barrier)
{
    if (!writes->first || (access->is_first_read && !writes->some_unled))
        return true;
    return access->function == program->kernel && !writes->some_in_functions &&
           !access->statement->is_in_loop && access->statement < writes->first->statement &&
           (access->statement < first_barrier || share_block(access, writes->first));
}

/* The kernel's end if it has none. */
static const struct cw_statement *find_barrier(const struct cw_function *kernel)
{
    CW_EACH_STATEMENT (statement, kernel)
        if (cw_op_is(statement, "bar barrier mbarrier"))
            return statement;
    return kernel->statements + kernel->statement_count;
}

void cw_find_first_reads(struct cw_program *program)
{
    struct writes *by_pointer =
        cw_allocate(program->arena, program->pointer_count + 1, sizeof *by_pointer);
    bool sees_all = !program->partial;
    CW_EACH_FUNCTION (function, program)
        CW_EACH_STATEMENT (statement, function)
            for (uint32_t i = 0; i < statement->access_count; i++)
                sees_all &= note_access(program, &statement->accesses[i], by_pointer);
    const struct cw_statement *barrier = find_barrier(program->kernel);
    for (uint32_t i = 0; i < program->site_count; i++) {
        struct cw_access *access = program->sites[i];
        access->is_first_read = sees_all && needs_value(access) &&
                                comes_first(program, access, &by_pointer[access->extent], barrier);
    }
}
