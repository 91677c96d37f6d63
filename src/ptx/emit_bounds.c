/* The comparison of a group of accesses with its bounds. It touches no memory. Addresses are
 * compared as signed numbers, so that one below zero is a miss. */
#include "emit.h"
#include "twin_abi.h"

bool cw_write_condition(const struct cw_writer *writer, const struct cw_check *check,
                        const struct cw_access *access)
{
    const struct cw_operand *skipped = access->skipped_if;
    bool may_be_empty = access->size && !access->size_addend;
    if (!access->guard && !may_be_empty && !skipped && !access->lanes)
        return false;
    if (access->guard)
        cw_print(writer, "%s.pred %cw_active, %V;\n", access->is_negated ? "not" : "mov",
                 access->guard, check);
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

void cw_write_width(const struct cw_writer *writer, const struct cw_check *check,
                    const struct cw_access *access)
{
    cw_print(writer, "mov.b32 %cw_width, %V;\nmad.lo.u32 %cw_width, %cw_width, %u, %u;\n",
             access->size, check, access->size_scale, access->size_addend);
}

void cw_write_global_base(const struct cw_writer *writer, const struct cw_check *check,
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

void cw_write_array_base(const struct cw_writer *writer, const struct cw_check *check,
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
    /* Cut to 32 bits, an address in another space could seem to be right beside the array. */
    if (access->space == CW_SPACE_GENERIC && base)
        cw_print(writer,
                 "cvta.%s.u64 %cw_begin, %N;\nsub.s64 %cw_begin, %cw_base, %cw_begin;\n"
                 "cvt.sat.s32.s64 %cw_offset, %cw_begin;\n",
                 array->declaration->space == CW_SPACE_LOCAL ? "local" : "shared", array);
    else
        cw_print(writer, "mov.u32 %cw_offset, %N;\nsub.s32 %cw_offset, %cw_word, %cw_offset;\n",
                 array);
    if (access->origin.offset > 1)
        cw_print(writer, "sub.s32 %cw_offset, %cw_offset, %u;\n", access->origin.offset - 1);
}

/* Of two pointers, takes the one whose block the group begins in. */
static void write_alternative(const struct cw_writer *writer, const struct cw_group *group)
{
    unsigned offset = CW_AT(twin_parameter, bounds) +
                      group->first->alternative * (unsigned)sizeof(struct cw_bounds);
    cw_print(writer, "{\n.reg .b64 %cwb_begin, %cwb_bytes, %cwb_distance;\n.reg .pred %cwb_p;\n");
    cw_load_parameter(writer, 64, "%cwb_begin", offset);
    cw_load_parameter(writer, 64, "%cwb_bytes", offset + CW_AT(bounds, bytes));
    cw_print(writer,
             "sub.s64 %cwb_distance, %cwb_begin, %d;\n"
             "sub.s64 %cwb_distance, %cw_base, %cwb_distance;\n"
             "setp.lt.u64 %cwb_p, %cwb_distance, %cwb_bytes;\n"
             "selp.b64 %cw_begin, %cwb_begin, %cw_begin, %cwb_p;\n"
             "selp.b64 %cw_end, %cwb_bytes, %cw_end, %cwb_p;\n}\n",
             group->low);
}

/* Takes %cw_base, and sets %cw_begin and %cw_end. */
static void write_bounds(const struct cw_writer *writer, const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    if (access->limit == CW_LIMIT_TABLE) {
        cw_print(writer,
                 "mov.b64 %cw_begin, %cw_cached_begin%d;\nmov.b64 %cw_end, %cw_cached_end%d;\n",
                 group->cache, group->cache);
        return;
    }
    unsigned offset = access->extent * (unsigned)sizeof(struct cw_bounds);
    if (access->limit == CW_LIMIT_POINTER) {
        offset += CW_AT(twin_parameter, bounds);
        cw_load_parameter(writer, 64, "%cw_begin", offset);
        cw_load_parameter(writer, 64, "%cw_end", offset + CW_AT(bounds, bytes));
    } else {
        cw_print(writer,
                 "ld.const.u64 %cw_begin, [" CW_TWIN_VARIABLES "+%u];\n"
                 "ld.const.u64 %cw_end, [" CW_TWIN_VARIABLES "+%u];\n",
                 offset, offset + CW_AT(bounds, bytes));
    }
    if (access->alternative)
        write_alternative(writer, group);
    cw_print(writer, "add.s64 %cw_end, %cw_begin, %cw_end;\n");
}

static void write_global_test(const struct cw_writer *writer, const struct cw_check *check,
                              const struct cw_group *group)
{
    cw_write_global_base(writer, check, group);
    write_bounds(writer, group);
    if (!group->first->width) {
        cw_write_width(writer, check, group->first);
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
    cw_write_array_base(writer, check, group);
    if (access->limit == CW_LIMIT_ARRAY)
        cw_print(writer, "mov.u32 %cw_size, %u;\n", access->extent);
    else if (access->limit == CW_LIMIT_DYNAMIC_SHARED)
        cw_print(writer, "mov.u32 %cw_size, %dynamic_smem_size;\n");
    else
        cw_print(writer, "mov.u32 %cw_size, %total_smem_size;\nadd.u32 %cw_size, %cw_size, %u;\n",
                 CW_RESERVED_SHARED_BYTES);
    if (!access->width) {
        cw_write_width(writer, check, access);
        cw_print(
            writer,
            "min.u32 %cw_width, %cw_width, 0x1000000;\nsub.s32 %cw_size, %cw_size, %cw_width;\n");
    }
    cw_print(writer,
             "sub.s32 %cw_size, %cw_size, %u;\nmax.s32 %cw_size, %cw_size, 0;\n"
             "add.s32 %cw_offset, %cw_offset, %d;\nsetp.ge.u32 %cw_out, %cw_offset, %cw_size;\n",
             (uint32_t)group->high - (uint32_t)group->low - 1, group->low);
}

void cw_write_test(const struct cw_writer *writer, const struct cw_check *check,
                   const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    (cw_is_global(access) ? write_global_test : write_array_test)(writer, check, group);
    if (group->tests_alignment)
        cw_print(writer,
                 "and.b32 %cw_word, %cw_word, %u;\nsetp.ne.u32 %cw_misaligned, %cw_word, %u;\n",
                 access->alignment - 1, -(uint32_t)access->offset & (access->alignment - 1));
    /* The alignment of an origin is tested for other groups too, so under no condition. */
    const char *misaligned =
        group->tests_alignment ? "or.pred %cw_out, %cw_out, %cw_misaligned;\n" : "";
    cw_print(writer, "%s", cw_keeps_alignment(access) ? "" : misaligned);
    if (cw_write_condition(writer, check, access))
        cw_print(writer, "and.pred %cw_out, %cw_out, %cw_active;\n");
    cw_print(writer, "%s", cw_keeps_alignment(access) ? misaligned : "");
}

bool cw_has_rough_test(const struct cw_group *group)
{
    enum cw_limit limit = group->first->limit;
    return (limit == CW_LIMIT_POINTER || limit == CW_LIMIT_TABLE) && group->first->width;
}

/* Of two buffers that take turns, a kernel mostly reads one and writes the other. */
static bool picks_alike(const struct cw_access *a, const struct cw_access *b)
{
    return a->alternative == b->alternative &&
           (!a->alternative ||
            (a->origin.name == b->origin.name && a->origin.offset == b->origin.offset));
}

static bool shares_rough_test(const struct cw_group *group, const struct cw_group *other)
{
    const struct cw_access *first = group->first;
    return cw_has_rough_test(other) && other->first->limit == first->limit &&
           (first->limit == CW_LIMIT_TABLE
                ? other->cache == group->cache
                : other->first->extent == first->extent && picks_alike(first, other->first));
}

/* Each address must have the upper half of the block's, and the largest distance of a lower half
 * from the block's must leave room for the widest group. */
static void write_rough_bounds(const struct cw_writer *writer, const struct cw_check *check,
                               const struct cw_group *first)
{
    uint32_t span = 0;
    cw_write_global_base(writer, check, first);
    write_bounds(writer, first);
    cw_print(writer, "sub.s64 %cw_end, %cw_end, %cw_begin;\ncvt.u32.u64 %cw_size, %cw_end;\n"
                     "mov.b64 {%cwr_begin, %cwr_upper}, %cw_begin;\nmov.u32 %cwr_farthest, 0;\n");
    for (const struct cw_group *group = first; group; group = group->next) {
        if (!shares_rough_test(first, group))
            continue;
        cw_write_global_base(writer, check, group);
        cw_print(writer,
                 "mov.b64 {%cw_offset, %cw_word}, %cw_base;\n"
                 "lop3.b32 %cwr_wrong, %cwr_wrong, %cw_word, %cwr_upper, 0xf0 | 0xcc ^ 0xaa;\n"
                 "sub.s32 %cw_word, %d, %cwr_begin;\nadd.s32 %cw_word, %cw_offset, %cw_word;\n"
                 "max.u32 %cwr_farthest, %cwr_farthest, %cw_word;\n",
                 group->low);
        unsigned alignment = group->first->alignment, bits = (unsigned)__builtin_ctz(alignment);
        if (group->tests_alignment)
            cw_print(
                writer,
                "add.s32 %cw_offset, %cw_offset, %u;\nor.b32 %cwr_low%u, %cwr_low%u, %cw_offset;\n",
                (uint32_t)group->first->offset & (alignment - 1), bits, bits);
        uint32_t own = (uint32_t)group->high - (uint32_t)group->low;
        span = own > span ? own : span;
    }
    cw_print(writer,
             "not.b32 %cw_word, %cwr_begin;\nmin.u32 %cw_size, %cw_size, %cw_word;\n"
             "max.u32 %cw_size, %cw_size, %u;\nsub.u32 %cw_size, %cw_size, %u;\n"
             "setp.ge.or.u32 %cw_miss, %cwr_farthest, %cw_size, %cw_miss;\n",
             span - 1, span - 1);
}

void cw_write_rough_tests(const struct cw_writer *writer, const struct cw_check *check)
{
    enum {
        ALIGNMENTS = 8
    };
    cw_print(writer,
             "{\n.reg .b32 %cwr_begin, %cwr_upper, %cwr_farthest, %cwr_wrong, %cwr_low<%u>;\n"
             "mov.b32 %cwr_wrong, 0;\n",
             ALIGNMENTS);
    for (unsigned bits = 1; bits < ALIGNMENTS; bits++)
        cw_print(writer, "mov.b32 %cwr_low%u, 0;\n", bits);
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        const struct cw_group *first = check->groups;
        while (first != group && !shares_rough_test(group, first))
            first = first->next;
        if (first == group && cw_has_rough_test(group))
            write_rough_bounds(writer, check, group);
    }
    for (unsigned bits = 1; bits < ALIGNMENTS; bits++)
        cw_print(writer,
                 "and.b32 %cw_word, %cwr_low%u, %u;\nor.b32 %cwr_wrong, %cwr_wrong, %cw_word;\n",
                 bits, (1U << bits) - 1);
    cw_print(writer, "setp.ne.or.u32 %cw_miss, %cwr_wrong, 0, %cw_miss;\n}\n");
}
