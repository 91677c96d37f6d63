/* The code that looks at one access exactly, samples it and reports it. It is written out at each
 * use, or is a function if there are many. It keeps few values at a time, since the kernel pays for
 * their registers even when nothing misses. */
#include "emit.h"
#include "twin_abi.h"

enum {
    MAX_CONSTANT_SITES = 2048, /* more do not fit constant memory */
    NOT_SAMPLED = 0x80,        /* beside a site's limit */
    SHORT_WAIT = 100000,       /* cycles, for another thread's report */
    LONG_WAIT = 20000000
};

/* A row of cuwarden_sites. */
enum field {
    OFFSET = 0,
    WIDTH = 4,
    EXTENT = 8,
    LIMIT = 12, /* with NOT_SAMPLED */
    ALIGNMENT_MASK = 13,
    ROW_BYTES = 16
};

#define AT(type, field) ((unsigned)offsetof(struct cw_##type, field))

static const char *site_space(const struct cw_writer *writer)
{
    return writer->program->site_count > MAX_CONSTANT_SITES ? "global" : "const";
}

/* Uses %cw_end. */
static void load_field(const struct cw_writer *writer, const char *to, enum field field)
{
    cw_print(writer,
             "and.b32 %s, %cw_site, 0xffffff;\nmov.u64 %cw_end, cuwarden_sites;\n"
             "mad.wide.u32 %cw_end, %s, %u, %cw_end;\nld.%s.u%u %s, [%cw_end+%u];\n",
             to, to, ROW_BYTES, site_space(writer), field < LIMIT ? 32 : 8, to, field);
}

void cw_load_parameter(const struct cw_writer *writer, unsigned bits, const char *to,
                       unsigned offset)
{
    bool in_kernel = writer->function == writer->program->kernel;
    cw_print(writer,
             in_kernel ? "ld.param.u%u %s, [cuwarden_parameter+%u];\n"
                       : "ld.u%u %s, [%cw_context+%u];\n",
             bits, to, offset);
}

/* The module's variables and the twin's constants need not be in the table. */
static void write_list_search(const struct cw_writer *writer, const char *list, uint32_t count)
{
    if (!count)
        return;
    cw_print(writer,
             "mov.u32 %cwf_count, 0;\n$cwf_%s:\n.pragma \"nounroll\";\n"
             "mov.u64 %cwf_at, %s;\nmad.wide.u32 %cwf_at, %cwf_count, 16, %cwf_at;\n"
             "ld.const.v2.u64 {%cw_begin, %cw_end}, [%cwf_at];\n"
             "add.s64 %cw_end, %cw_begin, %cw_end;\nsetp.ge.u64 %cwf_p, %cw_address, %cw_begin;\n"
             "setp.lt.and.u64 %cwf_p, %cw_address, %cw_end, %cwf_p;\n@%cwf_p bra $cwf_done;\n"
             "add.u32 %cwf_count, %cwf_count, 1;\nsetp.lt.u32 %cwf_p, %cwf_count, %u;\n"
             "@%cwf_p bra $cwf_%s;\n",
             list, list, count, list);
}

void cw_write_find(const struct cw_writer *writer, bool is_generic)
{
    cw_print(
        writer,
        "{\n.reg .pred %cwf_p, %cwf_q;\n.reg .b32 %cwf_count, %cwf_half;\n.reg .b64 %cwf_at;\n");
    /* In another space, all that is near counts as valid. */
    if (is_generic)
        cw_print(
            writer,
            "and.b64 %cw_begin, %cw_address, -0x100000;\nadd.s64 %cw_end, %cw_begin, 0x100000;\n"
            "isspacep.local %cwf_p, %cw_address;\nisspacep.shared%s %cwf_q, %cw_address;\n"
            "or.pred %cwf_p, %cwf_p, %cwf_q;\n@%cwf_p bra $cwf_done;\n",
            writer->target >= 90 ? "::cluster" : "");
    cw_load_parameter(writer, 64, "%cwf_at", AT(twin_parameter, table));
    cw_print(
        writer,
        "mov.b64 %cw_begin, 0;\nmov.b64 %cw_end, 0x7000000000000000;\n"
        "setp.eq.u64 %cwf_p, %cwf_at, 0;\n@%cwf_p bra $cwf_done;\n"
        "ld.global.u32 %cwf_count, [%cwf_at];\nsetp.eq.u32 %cwf_p, %cwf_count, 0;\n"
        "@%cwf_p bra $cwf_absent;\n"
        "$cwf_halve:\n.pragma \"nounroll\";\nshr.u32 %cwf_half, %cwf_count, 1;\n"
        "mad.wide.u32 %cw_end, %cwf_half, 16, %cwf_at;\nld.global.u64 %cw_begin, [%cw_end+%u];\n"
        "setp.le.u64 %cwf_p, %cw_begin, %cw_address;\n@%cwf_p mad.wide.u32 %cwf_at, %cwf_half, 16, "
        "%cwf_at;\n"
        "sub.u32 %cwf_count, %cwf_count, %cwf_half;\nsetp.gt.u32 %cwf_p, %cwf_count, 1;\n"
        "@%cwf_p bra $cwf_halve;\n"
        "ld.global.u64 %cw_begin, [%cwf_at+%u];\nld.global.u64 %cw_end, [%cwf_at+%u];\n"
        "add.s64 %cw_end, %cw_begin, %cw_end;\nsetp.ge.u64 %cwf_p, %cw_address, %cw_begin;\n"
        "setp.lt.and.u64 %cwf_p, %cw_address, %cw_end, %cwf_p;\n@%cwf_p bra $cwf_done;\n"
        "$cwf_absent:\n",
        AT(block_table, blocks), AT(block_table, blocks), AT(block_table, blocks) + 8);
    write_list_search(writer, CW_TWIN_VARIABLES, writer->program->variable_count);
    if (writer->program->needs_table)
        write_list_search(writer, "cuwarden_copies", writer->program->copy_count);
    if (is_generic)
        cw_print(writer,
                 "isspacep.param %cwf_p, %cw_address;\nisspacep.const %cwf_q, %cw_address;\n"
                 "or.pred %cwf_p, %cwf_p, %cwf_q;\nmov.b64 %cw_begin, %cw_address;\n"
                 "add.s64 %cw_end, %cw_address, 32;\n@%cwf_p bra $cwf_done;\n");
    cw_print(writer, "mov.b64 %cw_begin, 0;\nmov.b64 %cw_end, 0;\n$cwf_done:\n}\n");
}

/* To %cw_begin. */
static void write_record(const struct cw_writer *writer)
{
    cw_load_parameter(writer, 64, "%cw_begin", AT(twin_parameter, records));
    cw_print(writer,
             "and.b32 %cwe_word, %cw_site, 0xffffff;\nmad.wide.u32 %cw_begin, %cwe_word, %u, "
             "%cw_begin;\n",
             (unsigned)sizeof(struct cw_site_record));
}

/* Reductions give no result, so the thread does not wait for them. */
void cw_write_reach(const struct cw_writer *writer, unsigned reach, const char *times)
{
    cw_print(writer,
             "not.b64 %cw_end, %cw_address;\nred.global.max.u64 [%cw_begin+%u], %cw_end;\n"
             "mul.wide.u32 %cw_end, %cw_size, %s;\nred.global.add.u64 [%cw_begin+%u], %cw_end;\n"
             "cvt.u64.u32 %cw_end, %cw_size;\nadd.s64 %cw_end, %cw_end, "
             "%cw_address;\nred.global.max.u64 [%cw_begin+%u], %cw_end;\n",
             reach + AT(reach, inverted_begin), times, reach + AT(reach, bytes),
             reach + AT(reach, end));
}

static void write_fields(const struct cw_writer *writer)
{
    static const struct {
        const char *value;
        unsigned place;
    } fields[] = {
        {"%cwe_miss", AT(miss_report, miss)},          {"%cw_size", AT(miss_report, width)},
        {"%cwe_extent", AT(miss_report, array_bytes)}, {"%tid.x", AT(miss_report, thread[0])},
        {"%tid.y", AT(miss_report, thread[1])},        {"%tid.z", AT(miss_report, thread[2])},
        {"%ctaid.x", AT(miss_report, block[0])},       {"%ctaid.y", AT(miss_report, block[1])},
        {"%ctaid.z", AT(miss_report, block[2])}};
    cw_print(writer, "st.global.u64 [%cw_end+%u], %cw_address;\n", AT(miss_report, address));
    for (size_t i = 0; i < CW_COUNT(fields); i++)
        cw_print(writer,
                 "mov.u32 %cwe_word, %s;\nst.volatile.global.u32 [%cw_end+%u], %cwe_word;\n",
                 fields[i].value, fields[i].place);
    cw_load_parameter(writer, 32, "%cwe_word", AT(twin_parameter, launch));
    cw_print(writer,
             "st.global.u32 [%cw_end+%u], %cwe_word;\n"
             "and.b32 %cwe_word, %cw_site, 0xffffff;\nst.global.u32 [%cw_end+%u], %cwe_word;\n",
             AT(miss_report, launch), AT(miss_report, site));
}

/* By the clock: after a sleep, or a loop that polls memory, the assembler no longer counts on a
 * warp's convergence, which slows some kernels and makes it fail on others. */
static void write_wait(const struct cw_writer *writer, unsigned cycles)
{
    cw_print(writer,
             "ld.volatile.global.u32 %cwe_word, [%cw_begin+%u];\nshr.u32 %cwe_word, %cwe_word, "
             "%cwe_miss;\nand.b32 %cwe_word, %cwe_word, 1;\n"
             "setp.ne.u32 %cwe_p, %cwe_word, 0;\n@%cwe_p bra $cwe_reported;\n"
             "mov.u32 %cwe_number, %clock;\n$cwe_wait%u:\n.pragma \"nounroll\";\nmov.u32 "
             "%cwe_word, %clock;\n"
             "sub.u32 %cwe_word, %cwe_word, %cwe_number;\nsetp.lt.u32 %cwe_p, %cwe_word, %u;\n"
             "@%cwe_p bra $cwe_wait%u;\n",
             AT(site_record, reported), cycles, cycles, cycles);
}

/* The thread that claims a report writes it. The others wait, since their access may be a fault
 * that ends the kernel. */
static void write_report(const struct cw_writer *writer)
{
    write_record(writer);
    cw_print(writer,
             "ld.volatile.global.u32 %cwe_word, [%cw_begin+%u];\n"
             "shr.u32 %cwe_word, %cwe_word, %cwe_miss;\nand.b32 %cwe_word, %cwe_word, "
             "1;\nsetp.ne.u32 %cwe_p, %cwe_word, 0;\n"
             "@%cwe_p bra $cwe_reported;\nshl.b32 %cwe_word, 1, %cwe_miss;\n"
             "atom.global.or.b32 %cwe_word, [%cw_begin+%u], %cwe_word;\n"
             "shr.u32 %cwe_word, %cwe_word, %cwe_miss;\nand.b32 %cwe_word, %cwe_word, "
             "1;\nsetp.ne.u32 %cwe_p, %cwe_word, 0;\n"
             "@%cwe_p bra $cwe_claimed;\n",
             AT(site_record, reported), AT(site_record, claimed));
    cw_load_parameter(writer, 64, "%cw_end", AT(twin_parameter, report_count));
    cw_print(
        writer,
        "atom.global.inc.u32 %cwe_number, [%cw_end], -2;\nand.b32 %cwe_word, %cwe_number, %u;\n",
        CW_MISS_REPORTS - 1);
    cw_load_parameter(writer, 64, "%cw_end", AT(twin_parameter, reports));
    cw_print(writer, "mad.wide.u32 %cw_end, %cwe_word, %u, %cw_end;\n",
             (unsigned)sizeof(struct cw_miss_report));
    write_fields(writer);
    cw_print(writer,
             "membar.sys;\nadd.u32 %cwe_number, %cwe_number, 1;\n"
             "st.volatile.global.u32 [%cw_end+%u], %cwe_number;\nmembar.sys;\n"
             "shl.b32 %cwe_word, 1, %cwe_miss;\nred.global.or.b32 [%cw_begin+%u], %cwe_word;\n"
             "$cwe_claimed:\n",
             AT(miss_report, sequence), AT(site_record, reported));
    write_wait(writer, SHORT_WAIT);
    write_wait(writer, LONG_WAIT);
    cw_print(writer, "$cwe_reported:\n");
    cw_write_reach(writer, AT(site_record, outside), "1");
}

static void write_own_bounds(const struct cw_writer *writer, unsigned cases)
{
    load_field(writer, "%cwe_number", EXTENT);
    if (cases & 1 << CW_LIMIT_VARIABLE)
        cw_print(
            writer,
            "setp.eq.u32 %cwe_p, %cwe_limit, %u;\nmov.u64 %cw_end, " CW_TWIN_VARIABLES ";\n"
            "mad.wide.u32 %cw_end, %cwe_number, 16, %cw_end;\n"
            "@%cwe_p ld.const.v2.u64 {%cw_begin, %cw_end}, [%cw_end];\n@%cwe_p bra $cwe_bounded;\n",
            CW_LIMIT_VARIABLE);
    bool in_kernel = writer->function == writer->program->kernel;
    const char *space = in_kernel ? ".param" : "";
    cw_print(
        writer,
        "mov.u64 %cw_end, %s;\nmad.wide.u32 %cw_end, %cwe_number, 16, %cw_end;\n"
        "ld%s.u64 %cw_begin, [%cw_end+%u];\nld%s.u64 %cw_end, [%cw_end+%u];\n"
        "$cwe_bounded:\nsetp.ne.u64 %cwe_p, %cw_end, 0;\nadd.s64 %cw_end, %cw_begin, %cw_end;\n"
        "mov.u32 %cwe_miss, %u;\n@%cwe_p bra $cwe_compare;\n",
        in_kernel ? "cuwarden_parameter" : "%cw_context", space, AT(twin_parameter, bounds), space,
        AT(twin_parameter, bounds) + 8, CW_MISS_BOUNDS);
}

static void write_global_case(const struct cw_writer *writer, unsigned cases)
{
    cw_print(writer,
             "cvt.s64.s32 %cw_begin, %cwe_number;\nadd.s64 %cw_address, %cw_address, %cw_begin;\n");
    if (cases & CW_CASE_POISON)
        cw_print(writer,
                 "and.b32 %cwe_word, %cw_site, %u;\nsetp.eq.u32 %cwe_p, %cwe_word, 0;\n"
                 "@%cwe_p bra $cwe_no_poison;\nmov.u32 %cwe_miss, %u;\nmov.u32 %cwe_extent, 0;\n"
                 "isspacep.global %cwe_p, %cw_address;\n@%cwe_p bra $cwe_report;\nbra "
                 "$cwe_done;\n$cwe_no_poison:\n",
                 CW_SITE_POISONED, CW_MISS_POISON);
    if (!(cases & CW_CASES_GLOBAL))
        return;
    if (cases & 1 << CW_LIMIT_TABLE)
        cw_print(writer, "setp.eq.u32 %cwe_p, %cwe_limit, %u;\n@%cwe_p bra $cwe_find;\n",
                 CW_LIMIT_TABLE);
    write_own_bounds(writer, cases);
    cw_print(writer, "$cwe_find:\n");
    cw_write_find(writer, cases & 1 << CW_LIMIT_TABLE);
    cw_print(
        writer,
        "mov.u32 %cwe_miss, %u;\n$cwe_compare:\nsetp.lt.s64 %cwe_p, %cw_address, %cw_begin;\n"
        "cvt.u64.u32 %cw_begin, %cw_size;\nsub.s64 %cw_end, %cw_end, %cw_begin;\n"
        "setp.gt.or.s64 %cwe_p, %cw_address, %cw_end, %cwe_p;\nmov.u32 %cwe_extent, 0;\n"
        "@%cwe_p bra $cwe_report;\nsetp.lt.s32 %cwe_p, %cw_site, 0;\n@!%cwe_p bra $cwe_sampled;\n",
        CW_MISS_TABLE);
    if (cases & 1 << CW_LIMIT_TABLE)
        cw_print(writer, "isspacep.global %cwe_p, %cw_address;\n@!%cwe_p bra $cwe_sampled;\n");
    write_record(writer);
    cw_write_reach(writer, AT(site_record, inside), "1");
    cw_print(writer, "$cwe_sampled:\ncvt.u32.u64 %cwe_number, %cw_address;\nbra $cwe_within;\n");
}

/* Here %cw_address holds the base's offset in the array, and above it the base itself. */
static void write_array_case(const struct cw_writer *writer, unsigned cases)
{
    cw_print(writer, "$cwe_array:\n");
    load_field(writer, "%cwe_extent", EXTENT);
    if (cases & 1 << CW_LIMIT_DYNAMIC_SHARED)
        cw_print(writer,
                 "setp.eq.u32 %cwe_p, %cwe_limit, %u;\n@%cwe_p mov.u32 %cwe_extent, "
                 "%dynamic_smem_size;\n",
                 CW_LIMIT_DYNAMIC_SHARED);
    if (cases & 1 << CW_LIMIT_ALL_SHARED)
        cw_print(writer,
                 "setp.eq.u32 %cwe_p, %cwe_limit, %u;\nmov.u32 %cwe_word, %total_smem_size;\n"
                 "@%cwe_p add.u32 %cwe_extent, %cwe_word, %u;\n",
                 CW_LIMIT_ALL_SHARED, CW_RESERVED_SHARED_BYTES);
    cw_print(
        writer,
        "mov.b64 {%cwe_word, %cwe_miss}, %cw_address;\nadd.s32 %cwe_word, %cwe_word, %cwe_number;\n"
        "add.s32 %cwe_number, %cwe_miss, %cwe_number;\n"
        "cvt.s64.s32 %cw_address, %cwe_word;\nadd.s64 %cw_address, %cw_address, %u << 32;\n"
        "setp.gt.u32 %cwe_p, %cwe_word, %cwe_extent;\nsub.u32 %cwe_word, %cwe_extent, %cwe_word;\n"
        "setp.gt.or.u32 %cwe_p, %cw_size, %cwe_word, %cwe_p;\nmov.u32 %cwe_miss, %u;\n"
        "@%cwe_p bra $cwe_report;\n",
        (unsigned)(CW_ARRAY_BASE >> 32), CW_MISS_BOUNDS);
}

static void write_cases(const struct cw_writer *writer, unsigned cases)
{
    cw_print(writer, "setp.eq.u32 %cwe_p, %cw_size, 0;\n@%cwe_p bra $cwe_done;\n");
    load_field(writer, "%cwe_word", WIDTH);
    cw_print(writer, "min.u32 %cw_size, %cwe_word, %cw_size;\n");
    load_field(writer, "%cwe_limit", LIMIT);
    cw_print(writer,
             "setp.ge.u32 %cwe_p, %cwe_limit, %u;\n@%cwe_p and.b32 %cw_site, %cw_site, %u;\n"
             "and.b32 %cwe_limit, %cwe_limit, %u;\n",
             NOT_SAMPLED, ~CW_SITE_SAMPLED, NOT_SAMPLED - 1);
    load_field(writer, "%cwe_number", OFFSET);
    if (cases & 1 << CW_LIMIT_STOP)
        cw_print(writer,
                 "setp.eq.u32 %cwe_p, %cwe_limit, %u;\nmov.u32 %cwe_miss, %u;\nmov.u32 "
                 "%cwe_extent, 0;\n@%cwe_p bra $cwe_report;\n",
                 CW_LIMIT_STOP, CW_MISS_STOP);
    if (cases & CW_CASES_ARRAY && cases & (CW_CASES_GLOBAL | CW_CASE_POISON))
        cw_print(writer, "setp.ge.u32 %cwe_p, %cwe_limit, %u;\n@%cwe_p bra $cwe_array;\n",
                 CW_LIMIT_ARRAY);
    if (cases & (CW_CASES_GLOBAL | CW_CASE_POISON))
        write_global_case(writer, cases);
    if (cases & CW_CASES_ARRAY)
        write_array_case(writer, cases);
    if (!(cases & (CW_CASES_GLOBAL | CW_CASES_ARRAY))) {
        cw_print(writer, "bra $cwe_done;\n");
        return;
    }
    cw_print(writer, "$cwe_within:\n");
    load_field(writer, "%cwe_word", ALIGNMENT_MASK);
    cw_print(writer,
             "and.b32 %cwe_word, %cwe_word, %cwe_number;\nsetp.eq.u32 %cwe_p, %cwe_word, 0;\n"
             "@%cwe_p bra $cwe_done;\nmov.u32 %cwe_miss, %u;\n",
             CW_MISS_ALIGNMENT);
}

static const char scratch[] = ".reg .pred %cwe_p;\n.reg .b32 %cwe_word, %cwe_number, %cwe_limit;\n";

static void write_examination(const struct cw_writer *writer, unsigned cases)
{
    cw_print(writer, "{\n%s.reg .b32 %cwe_miss, %cwe_extent;\n", scratch);
    write_cases(writer, cases);
    cw_print(writer, "$cwe_report:\n");
    if (writer->inlines)
        write_report(writer);
    else
        cw_print(writer, "call cuwarden_report, (%cw_address, %cw_context, %cw_site, %cw_size, "
                         "%cwe_miss, %cwe_extent);\n");
    cw_print(writer, "$cwe_done:\n}\n");
}

void cw_write_examine(const struct cw_writer *writer, unsigned cases)
{
    if (writer->inlines)
        write_examination(writer, cases);
    else
        cw_print(writer,
                 "call cuwarden_examine, (%cw_address, %cw_context, %cw_site, %cw_size);\n");
}

static void write_tables(const struct cw_writer *writer)
{
    const struct cw_program *program = writer->program;
    cw_print(writer, ".%s .align 16 .u32 cuwarden_sites[%u] = {", site_space(writer),
             4 * program->site_count);
    for (uint32_t i = 0; i < program->site_count; i++) {
        const struct cw_access *site = program->sites[i];
        cw_print(writer, "%s\n%u, %u, %u, %u", i ? "," : "", (uint32_t)site->offset,
                 site->size && !site->width ? UINT32_MAX : site->width, site->extent,
                 site->limit | (site->has_gaps ? NOT_SAMPLED : 0) |
                     (uint8_t)(site->alignment - 1) << 8);
    }
    cw_print(writer, "};\n");
    if (!program->copy_count || !program->needs_table)
        return;
    cw_print(writer, ".const .align 16 .u64 cuwarden_copies[%u] = {", 2 * program->copy_count);
    uint32_t written = 0;
    for (const struct cw_name *name = program->symbols; name; name = name->hh.next)
        if (name->kind == CW_NAME_COPY)
            cw_print(writer, "%s\ngeneric(%N), %u", written++ ? "," : "", name,
                     (unsigned)name->declaration->bytes);
    cw_print(writer, "};\n");
}

void cw_write_slow_path(const struct cw_writer *writer)
{
    const struct cw_program *program = writer->program;
    if (!program->site_count)
        return;
    write_tables(writer);
    if (writer->inlines)
        return;
    /* A function that waits lets its warp's threads drift apart, so reports have their own. */
    cw_print(
        writer,
        ".func cuwarden_report(.reg .b64 %cw_address, .reg .b64 %cw_context, .reg .b32 %cw_site, "
        ".reg .b32 %cw_size, .reg .b32 %cwe_miss, .reg .b32 %cwe_extent)\n{\n"
        "%s.reg .b64 %cw_begin, %cw_end;\n",
        scratch);
    write_report(writer);
    cw_print(writer, "ret;\n}\n");

    unsigned cases = program->request->finds_poison ? CW_CASE_POISON : 0;
    for (uint32_t i = 0; i < program->site_count; i++)
        cases |= 1U << program->sites[i]->limit;
    cw_print(writer, ".func cuwarden_examine(.reg .b64 %cw_address, .reg .b64 %cw_context, "
                     ".reg .b32 %cw_site, .reg .b32 %cw_size)\n{\n.reg .b64 %cw_begin, %cw_end;\n");
    write_examination(writer, cases);
    cw_print(writer, "ret;\n}\n");
}
