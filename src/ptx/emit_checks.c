/* A check's fast path, which touches no memory, and the loop that hands its accesses one by one to
 * the slow path. Addresses are compared as signed numbers, so that one below zero is a miss. */
#include "emit.h"
#include "twin_abi.h"

/* Sets %cw_active, if the group's accesses are made only under some condition. */
static bool write_condition(const struct cw_writer *writer, const struct cw_check *check,
                            const struct cw_access *access)
{
    const struct cw_statement *statement = access->statement;
    const struct cw_operand *skipped = access->skipped_if;
    bool may_be_empty = access->size && !access->size_addend;
    if (!statement->guard && !may_be_empty && !skipped && !access->lanes)
        return false;
    if (statement->guard)
        cw_print(writer, "%s.pred %cw_active, %V;\n", statement->is_negated ? "not" : "mov",
                 statement->guard, check);
    else
        cw_print(writer, "setp.eq.u32 %cw_active, 0, 0;\n");
    if (may_be_empty)
        cw_print(writer, "setp.ne.and.b32 %cw_active, %V, 0, %cw_active;\n", access->size, check);
    if (skipped)
        cw_print(writer, "%s.pred %cw_p, %V;\nand.pred %cw_active, %cw_active, %cw_p;\n",
                 skipped->count > 1 ? "mov" : "not", &skipped->tokens[skipped->count - 1], check);
    if (access->lanes)
        cw_print(
            writer,
            "mov.u32 %cw_word, %laneid;\nsetp.lt.and.u32 %cw_active, %cw_word, %u, %cw_active;\n",
            access->lanes);
    return true;
}

static void write_width(const struct cw_writer *writer, const struct cw_check *check,
                        const struct cw_access *access)
{
    cw_print(writer, "mov.b32 %cw_width, %V;\nmad.lo.u32 %cw_width, %cw_width, %u, %u;\n",
             access->size, check, access->size_scale, access->size_addend);
}

static void write_global_base(const struct cw_writer *writer, const struct cw_check *check,
                              const struct cw_group *group)
{
    if (!group->base)
        cw_print(writer, "mov.b64 %cw_base, 0;\n");
    else if (cw_register(group->base))
        cw_print(writer, "mov.b64 %cw_base, %V;\n", group->base, check);
    else
        cw_print(writer, "ld.const.u64 %cw_base, [" CW_TWIN_VARIABLES "+%u];\n",
                 group->first->extent * (unsigned)sizeof(struct cw_bounds));
}

/* Sets %cw_word to the low half of the base, and %cw_offset to its distance from the array. */
static void write_array_base(const struct cw_writer *writer, const struct cw_check *check,
                             const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    const struct cw_name *base = cw_register(group->base);
    if (base)
        cw_print(writer,
                 base->bits == 64 ? "mov.b64 %cw_base, %V;\ncvt.u32.u64 %cw_word, %cw_base;\n"
                                  : "mov.b32 %cw_word, %V;\n",
                 group->base, check);
    else
        cw_print(writer, group->base ? "mov.u32 %cw_word, %V;\n" : "mov.u32 %cw_word, 0;\n",
                 group->base, check);
    if (access->limit == CW_LIMIT_ALL_SHARED) {
        /* The top byte is the block's rank in its cluster. */
        cw_print(writer,
                 "add.s32 %cw_offset, %cw_word, %d;\nand.b32 %cw_offset, %cw_offset, 0xffffff;\n"
                 "sub.s32 %cw_offset, %cw_offset, %d;\n",
                 group->low, group->low);
        return;
    }
    const struct cw_name *array = access->origin.name;
    if (access->space == CW_SPACE_GENERIC && base)
        cw_print(writer, "cvta.%s.u64 %cw_begin, %N;\ncvt.u32.u64 %cw_offset, %cw_begin;\n",
                 array->declaration->space == CW_SPACE_LOCAL ? "local" : "shared", array);
    else
        cw_print(writer, "mov.u32 %cw_offset, %N;\n", array);
    cw_print(writer, "sub.s32 %cw_offset, %cw_word, %cw_offset;\n");
    if (access->origin.offset > 1)
        cw_print(writer, "sub.s32 %cw_offset, %cw_offset, %u;\n", access->origin.offset - 1);
}

static void write_bounds(const struct cw_writer *writer, const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    if (access->limit == CW_LIMIT_TABLE) {
        cw_print(writer,
                 "mov.b64 %cw_begin, %cw_cached_begin%d;\nmov.b64 %cw_end, %cw_cached_end%d;\n",
                 group->cache, group->cache);
        return;
    }
    const char *space = ".const", *place = CW_TWIN_VARIABLES;
    unsigned offset = access->extent * (unsigned)sizeof(struct cw_bounds);
    if (access->limit == CW_LIMIT_POINTER) {
        bool in_kernel = writer->function == writer->program->kernel;
        space = in_kernel ? ".param" : "";
        place = in_kernel ? "cuwarden_parameter" : "%cw_context";
        offset += offsetof(struct cw_twin_parameter, bounds);
    }
    cw_print(writer,
             "ld%s.u64 %cw_begin, [%s+%u];\nld%s.u64 %cw_end, [%s+%u];\n"
             "add.s64 %cw_end, %cw_begin, %cw_end;\n",
             space, place, offset, space, place, offset + 8);
}

static void write_global_test(const struct cw_writer *writer, const struct cw_check *check,
                              const struct cw_group *group)
{
    write_global_base(writer, check, group);
    write_bounds(writer, group);
    if (!group->first->width) {
        write_width(writer, check, group->first);
        cw_print(writer,
                 "cvt.u64.u32 %cw_address, %cw_width;\nsub.s64 %cw_end, %cw_end, %cw_address;\n");
    }
    cw_print(writer,
             "sub.s64 %cw_begin, %cw_begin, %d;\nsub.s64 %cw_end, %cw_end, %d;\n"
             "setp.lt.s64 %cw_out, %cw_base, %cw_begin;\n"
             "setp.gt.or.s64 %cw_out, %cw_base, %cw_end, %cw_out;\n",
             group->low, group->high);
    if (group->tests_alignment)
        cw_print(writer, "cvt.u32.u64 %cw_word, %cw_base;\n");
}

static void write_array_test(const struct cw_writer *writer, const struct cw_check *check,
                             const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    write_array_base(writer, check, group);
    if (access->limit == CW_LIMIT_ARRAY)
        cw_print(writer, "mov.u32 %cw_size, %u;\n", access->extent);
    else if (access->limit == CW_LIMIT_DYNAMIC_SHARED)
        cw_print(writer, "mov.u32 %cw_size, %dynamic_smem_size;\n");
    else
        cw_print(writer, "mov.u32 %cw_size, %total_smem_size;\nadd.u32 %cw_size, %cw_size, %u;\n",
                 CW_RESERVED_SHARED_BYTES);
    if (!access->width) {
        write_width(writer, check, access);
        cw_print(
            writer,
            "min.u32 %cw_width, %cw_width, 0x1000000;\nsub.s32 %cw_size, %cw_size, %cw_width;\n");
    }
    cw_print(writer,
             "sub.s32 %cw_size, %cw_size, %u;\nmax.s32 %cw_size, %cw_size, 0;\n"
             "add.s32 %cw_offset, %cw_offset, %d;\nsetp.ge.u32 %cw_out, %cw_offset, %cw_size;\n",
             (uint32_t)group->high - (uint32_t)group->low - 1, group->low);
}

/* Sets %cw_out. */
static void write_test(const struct cw_writer *writer, const struct cw_check *check,
                       const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    (cw_is_global(access) ? write_global_test : write_array_test)(writer, check, group);
    if (group->tests_alignment)
        cw_print(
            writer,
            "and.b32 %cw_word, %cw_word, %u;\nsetp.ne.or.u32 %cw_out, %cw_word, %u, %cw_out;\n",
            access->alignment - 1, -(uint32_t)access->offset & (access->alignment - 1));
    if (write_condition(writer, check, access))
        cw_print(writer, "and.pred %cw_out, %cw_out, %cw_active;\n");
}

static void write_tests(const struct cw_writer *writer, const struct cw_check *check)
{
    unsigned shift = cw_budget_shift(writer, &writer->function->statements[check->at]);
    cw_print(writer, "and.b32 %cw_word, %cw_budget, %u;\nsetp.ne.u32 %cw_miss, %cw_word, 0;\n",
             check->has_global ? 0xffffU << shift : 0);
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        write_test(writer, check, group);
        cw_print(writer, "or.pred %cw_miss, %cw_miss, %cw_out;\n");
    }
}

void cw_write_check(const struct cw_writer *writer, const struct cw_check *check)
{
    for (uint32_t i = check->at; i <= check->last_moved; i++)
        if (writer->function->statements[i].moved_to == check)
            cw_write_instruction(writer, &writer->function->statements[i], check);
    write_tests(writer, check);
    cw_print(writer, "@%cw_miss bra $cw_miss%u;\n$cw_back%u:\n", check->at, check->at);
}

/* Every thread comes here once for each origin that is unknown, so this is kept short. */
static void write_refill(const struct cw_writer *writer, const struct cw_check *check)
{
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        if (group->first->limit != CW_LIMIT_TABLE)
            continue;
        write_test(writer, check, group);
        cw_print(writer, "@!%cw_out bra $cw_cached%u;\nadd.s64 %cw_address, %cw_base, %d;\n",
                 group->first->site, group->low);
        cw_write_find(writer, group->first->space == CW_SPACE_GENERIC);
        cw_print(writer,
                 "mov.b64 %cw_cached_begin%d, %cw_begin;\nmov.b64 %cw_cached_end%d, %cw_end;\n"
                 "$cw_cached%u:\n",
                 group->cache, group->cache, group->first->site);
    }
    write_tests(writer, check);
    cw_print(writer, "@!%cw_miss bra $cw_back%u;\n", check->at);
}

/* Sets the slow path's %cw_address and %cw_size for one of the group's accesses. */
static void write_arguments(const struct cw_writer *writer, const struct cw_check *check,
                            const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    if (cw_is_global(access)) {
        write_global_base(writer, check, group);
    } else {
        write_array_base(writer, check, group);
        cw_print(writer, "mov.b64 %cw_base, {%cw_offset, %cw_word};\n");
    }
    if (access->size)
        write_width(writer, check, access);
    else
        cw_print(writer, "mov.u32 %cw_width, -1;\n");
    if (write_condition(writer, check, access))
        cw_print(writer, "selp.b32 %cw_width, %cw_width, 0, %cw_active;\n");
    cw_print(writer,
             "setp.ge.u32 %cw_p, %cw_index, %u;\n@%cw_p mov.b64 %cw_address, %cw_base;\n"
             "@%cw_p mov.b32 %cw_size, %cw_width;\n",
             group == check->groups ? 0 : access->site);
}

void cw_write_miss(const struct cw_writer *writer, const struct cw_check *check)
{
    cw_print(writer, "$cw_miss%u:\n", check->at);
    if (check->has_cache)
        write_refill(writer, check);
    cw_print(writer,
             "mov.u32 %cw_index, %u;\n$cw_next%u:\n.pragma \"nounroll\";\n"
             "mov.b64 %cw_address, 0;\nmov.b32 %cw_size, 0;\n",
             check->first_site, check->at);
    unsigned cases = 0;
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        write_arguments(writer, check, group);
        cases |= 1U << group->first->limit;
    }
    cw_print(writer, "mov.u32 %cw_site, %cw_index;\n");
    if (check->has_global) {
        unsigned shift = cw_budget_shift(writer, &writer->function->statements[check->at]);
        cw_print(
            writer,
            "and.b32 %cw_word, %cw_budget, %u;\nsetp.ne.u32 %cw_p, %cw_word, 0;\n"
            "@%cw_p or.b32 %cw_site, %cw_site, %u;\n@%cw_p sub.u32 %cw_budget, %cw_budget, %u;\n",
            0xffffU << shift, CW_SITE_SAMPLED, 1U << shift);
    }
    cw_write_examine(writer, cases);
    if (check->site_count > 1)
        cw_print(writer,
                 "add.u32 %cw_index, %cw_index, 1;\nsetp.lt.u32 %cw_p, %cw_index, %u;\n"
                 "@%cw_p bra $cw_next%u;\n",
                 check->first_site + check->site_count, check->at);
    cw_print(writer, "bra $cw_back%u;\n", check->at);
}

void cw_write_stop(const struct cw_writer *writer, const struct cw_access *stop)
{
    const struct cw_statement *statement = stop->statement;
    if (statement->guard)
        cw_print(writer, "@%s%N bra $cw_goes_on%u;\n", statement->is_negated ? "" : "!",
                 statement->guard->name, stop->site);
    cw_print(writer, "mov.b64 %cw_address, 0;\nmov.u32 %cw_site, %u;\nmov.u32 %cw_size, 1;\n",
             stop->site);
    cw_write_examine(writer, 1 << CW_LIMIT_STOP);
    cw_print(writer, "$cw_goes_on%u:\n", stop->site);
}
