/* Which threads are sampled, and what they record. Accesses in loops have their own half of the
 * budget, so that a long loop does not hide the store after it. */
#include "emit.h"
#include "twin_abi.h"

unsigned cw_budget_shift(const struct cw_writer *writer, const struct cw_statement *statement)
{
    return writer->function == writer->program->kernel && !statement->is_in_loop ? 16 : 0;
}

/* Sets %cw_index. */
static void write_block_number(const struct cw_writer *writer)
{
    cw_print(
        writer,
        "mov.u32 %cw_index, %ctaid.z;\nmov.u32 %cw_width, %nctaid.y;\nmov.u32 %cw_word, %ctaid.y;\n"
        "mad.lo.u32 %cw_index, %cw_index, %cw_width, %cw_word;\nmov.u32 %cw_width, %nctaid.x;\n"
        "mov.u32 %cw_word, %ctaid.x;\nmad.lo.u32 %cw_index, %cw_index, %cw_width, %cw_word;\n");
}

static void write_mark(const struct cw_writer *writer)
{
    cw_load_parameter(writer, 32, "%cw_word", CW_AT(twin_parameter, mark));
    cw_load_parameter(writer, 64, "%cw_begin", CW_AT(twin_parameter, mark_word));
    cw_print(writer,
             "setp.ne.u32 %cw_p, %cw_word, 0;\nsetp.eq.and.u32 %cw_p, %cw_index, 0, %cw_p;\n"
             "@%cw_p st.volatile.global.u32 [%cw_begin], %cw_word;\n");
}

/* With no branch, behind which every thread's first load would wait. */
static void write_budget(const struct cw_writer *writer)
{
    cw_load_parameter(writer, 32, "%cw_word", CW_AT(twin_parameter, sample_blocks));
    cw_load_parameter(writer, 32, "%cw_size", CW_AT(twin_parameter, unsampled_blocks));
    cw_load_parameter(writer, 32, "%cw_budget", CW_AT(twin_parameter, sample_budget));
    cw_print(writer,
             "sub.u32 %cw_index, %cw_index, %cw_word;\nsetp.lt.u32 %cw_p, %cw_index, %cw_size;\n"
             "selp.b32 %cw_budget, 0, %cw_budget, %cw_p;\n");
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
                     "cvta.param.u64 %cw_context, %cw_context;\n");
    write_block_number(writer);
    write_mark(writer);
    write_budget(writer);
}

/* A warp's reductions on one word take turns, and the last block's are waited for. So its first and
 * last thread, which mostly reach furthest, stand for half of it each. Sets %cw_index to that half.
 */
static void write_share_of_warp(const struct cw_writer *writer, const char *times)
{
    cw_print(writer,
             "activemask.b32 %cw_word;\npopc.b32 %cw_index, %cw_word;\n"
             "mov.u32 %cw_size, %lanemask_gt;\nand.b32 %cw_size, %cw_size, %cw_word;\n"
             "mov.u32 %cw_width, %lanemask_lt;\nand.b32 %cw_width, %cw_width, %cw_word;\n"
             "min.u32 %cw_size, %cw_size, %cw_width;\nsetp.ne.u32 %cw_p, %cw_size, 0;\n"
             "@%cw_p bra $cw_sampled;\n"
             "setp.eq.u32 %cw_p, %cw_width, 0;\n@%cw_p add.u32 %cw_index, %cw_index, 1;\n"
             "shr.u32 %cw_index, %cw_index, 1;\nmul.lo.u32 %cw_index, %cw_index, %s;\n",
             times);
}

static unsigned record_of(const struct cw_access *access)
{
    return access->site * (unsigned)sizeof(struct cw_site_record);
}

/* Returns how many it writes. */
static unsigned write_reaches(const struct cw_writer *writer, const struct cw_check *check,
                              const struct cw_group *group)
{
    unsigned count = 0;
    bool needs_base = false;
    for (const struct cw_access *access = group->first; access; access = access->next) {
        needs_base |= cw_is_sampled_by_base(access);
        if (!access->size || access->has_gaps)
            continue;
        cw_print(writer, "add.s64 %cw_address, %cw_base, %d;\nmin.u32 %cw_size, %V, %u;\n",
                 access->offset, access->size, check, access->width ? access->width : UINT32_MAX);
        cw_write_reach(writer, record_of(access) + CW_AT(site_record, inside), "%cw_index");
        count++;
    }
    if (needs_base) {
        cw_print(writer, "mov.b64 %cw_address, %cw_base;\nmov.u32 %cw_size, 1;\n");
        cw_write_reach(writer, record_of(group->first) + CW_AT(site_record, bases), "%cw_index");
    }
    return count + needs_base;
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
        write_share_of_warp(writer, times);
        count += write_reaches(writer, check, group);
        cw_print(writer, "$cw_sampled:\n}\n");
    }
    cw_print(writer,
             "bfe.u32 %cw_word, %cw_budget, %u, 16;\nmin.u32 %cw_word, %cw_word, %u;\n"
             "mad.lo.s32 %cw_budget, %cw_word, %d, %cw_budget;\n",
             shift, count, -(1 << shift));
}
