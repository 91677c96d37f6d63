/* Which threads are sampled, and what they record.
 *
 * The budget's low half is for accesses in loops and its high half for the others, so that a long
 * loop does not hide the store after it. */
#include "emit.h"
#include "twin_abi.h"

unsigned cw_budget_shift(const struct cw_writer *writer, const struct cw_statement *statement)
{
    return writer->function == writer->program->kernel && !statement->is_in_loop ? 16 : 0;
}

/* Sets %cw_index to the linear index, and %cw_p if that is far from both ends. */
static void write_nearness(const struct cw_writer *writer, const char *index, unsigned field)
{
    cw_print(writer, "mov.u32 %cw_index, 0;\nmov.u32 %cw_size, 1;\n");
    for (const char *const *axis = (const char *const[]){"z", "y", "x", NULL}; *axis; axis++)
        cw_print(writer,
                 "mov.u32 %cw_word, %s%s.%s;\nmov.u32 %cw_width, %s%s.%s;\n"
                 "mad.lo.u32 %cw_index, %cw_index, %cw_width, %cw_word;\n"
                 "mul.lo.u32 %cw_size, %cw_size, %cw_width;\n",
                 "%", index, *axis, "%n", index, *axis);
    cw_print(
        writer,
        "sub.u32 %cw_size, %cw_size, %cw_index;\nld.param.u32 %cw_word, [cuwarden_parameter+%u];\n"
        "setp.ge.u32 %cw_p, %cw_index, %cw_word;\n"
        "setp.gt.and.u32 %cw_p, %cw_size, %cw_word, %cw_p;\n",
        field);
}

void cw_write_prologue(const struct cw_writer *writer)
{
    const struct cw_function *function = writer->function;
    for (uint32_t i = 0; i < function->cache_count; i++)
        cw_print(writer,
                 ".reg .b64 %cw_cached_begin%u, %cw_cached_end%u;\n"
                 "mov.b64 %cw_cached_begin%u, 0;\nmov.b64 %cw_cached_end%u, 0;\n",
                 i, i, i, i);
    cw_write_poison_prologue(writer);
    if (function != writer->program->kernel) {
        cw_print(writer, "mov.u32 %cw_budget, %cw_allowance;\n");
        return;
    }
    cw_print(writer, ".reg .b64 %cw_context;\nmov.b64 %cw_context, cuwarden_parameter;\n"
                     "cvta.param.u64 %cw_context, %cw_context;\nmov.u32 %cw_budget, 0;\n");
    write_nearness(writer, "ctaid", CW_AT(twin_parameter, sample_blocks));
    cw_print(writer, "@%cw_p bra.uni $cw_start;\n");
    write_nearness(writer, "tid", CW_AT(twin_parameter, sample_threads));
    cw_print(
        writer,
        "ld.param.u32 %cw_word, [cuwarden_parameter+%u];\nmin.u32 %cw_word, %cw_word, 0xffff;\n"
        "@!%cw_p mul.lo.u32 %cw_budget, %cw_word, 0x10001;\n$cw_start:\n",
        CW_AT(twin_parameter, sample_accesses));
}

void cw_write_samples(const struct cw_writer *writer, const struct cw_check *check,
                      const char *times)
{
    unsigned shift = cw_budget_shift(writer, &writer->function->statements[check->at]), count = 0;
    cw_load_parameter(writer, 64, "%cw_begin", CW_AT(twin_parameter, records));
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        const struct cw_access *first = group->first;
        if (!cw_is_global(first))
            continue;
        cw_print(writer, "{\n");
        if (cw_write_condition(writer, check, first))
            cw_print(writer, "@!%cw_active bra $cw_sampled;\n");
        cw_write_global_base(writer, check, group);
        if (first->limit == CW_LIMIT_TABLE && first->space == CW_SPACE_GENERIC)
            cw_print(writer, "isspacep.global %cw_p, %cw_base;\n@!%cw_p bra $cw_sampled;\n");
        for (const struct cw_access *access = first; access; access = access->next, count++) {
            if (access->has_gaps)
                continue;
            cw_print(writer, "add.s64 %cw_address, %cw_base, %d;\nmov.u32 %cw_size, %u;\n",
                     access->offset, access->width ? access->width : UINT32_MAX);
            if (access->size)
                cw_print(writer, "min.u32 %cw_size, %cw_size, %V;\n", access->size, check);
            cw_write_reach(writer, access->site * (unsigned)sizeof(struct cw_site_record), times);
        }
        cw_print(writer, "$cw_sampled:\n}\n");
    }
    cw_print(writer,
             "bfe.u32 %cw_word, %cw_budget, %u, 16;\nmin.u32 %cw_word, %cw_word, %u;\n"
             "mad.lo.s32 %cw_budget, %cw_word, %d, %cw_budget;\n",
             shift, count, -(1 << shift));
}
