/* The code that looks at one access exactly, samples it and reports it. It is written out at each
 * use, or is a function if there are many. It keeps few values at a time, since the kernel pays for
 * their registers even when nothing misses. */
#include "emit.h"
#include "twin_abi.h"

enum {
    MAX_CONSTANT_SITES = 2048, /* more do not fit constant memory */
    NOT_SAMPLED = 0x80,        /* beside a site's limit */
};

/* A row of cuwarden_sites. */
enum field {
    OFFSET = 0,
    WIDTH = 4,
    EXTENT = 8,
    LIMIT = 12, /* with NOT_SAMPLED */
    ALIGNMENT_MASK = 13,
    ALTERNATIVE = 14,
    ROW_BYTES = 16
};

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

/* Sets %cw_begin, and %cw_end to the bytes. */
static void load_bounds(const struct cw_writer *writer, const char *pointer)
{
    bool in_kernel = writer->function == writer->program->kernel;
    const char *space = in_kernel ? ".param" : "";
    cw_print(writer,
             "mov.u64 %cw_end, %s;\nmad.wide.u32 %cw_end, %s, 16, %cw_end;\n"
             "ld%s.u64 %cw_begin, [%cw_end+%u];\nld%s.u64 %cw_end, [%cw_end+%u];\n",
             in_kernel ? "cuwarden_parameter" : "%cw_context", pointer, space,
             CW_AT(twin_parameter, bounds), space,
             CW_AT(twin_parameter, bounds) + CW_AT(bounds, bytes));
}

/* Changes %cwe_number to the site's other pointer, if the address is in that one's block. */
static void write_alternative(const struct cw_writer *writer)
{
    load_field(writer, "%cwe_word", ALTERNATIVE);
    cw_print(writer, "setp.eq.u32 %cwe_p, %cwe_word, 0;\n@%cwe_p bra $cwe_chosen;\n");
    load_bounds(writer, "%cwe_word");
    cw_print(writer,
             "setp.eq.u64 %cwe_p, %cw_end, 0;\n@%cwe_p bra $cwe_find;\n"
             "sub.s64 %cw_begin, %cw_address, %cw_begin;\nsetp.lt.u64 %cwe_p, %cw_begin, %cw_end;\n"
             "@%cwe_p mov.u32 %cwe_number, %cwe_word;\n$cwe_chosen:\n");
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
    if (writer->program->has_choices)
        write_alternative(writer);
    load_bounds(writer, "%cwe_number");
    cw_print(
        writer,
        "$cwe_bounded:\nsetp.ne.u64 %cwe_p, %cw_end, 0;\nadd.s64 %cw_end, %cw_begin, %cw_end;\n"
        "mov.u32 %cwe_miss, %u;\n@%cwe_p bra $cwe_compare;\n",
        CW_MISS_BOUNDS);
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
    cw_write_record(writer);
    cw_write_reach(writer, CW_AT(site_record, inside), "1");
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
        cw_write_report(writer);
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
                     (uint8_t)(site->alignment - 1) << 8 | site->alternative << 16);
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
    cw_write_report(writer);
    cw_print(writer, "ret;\n}\n");

    unsigned cases = program->request->finds_poison ? CW_CASE_POISON : 0;
    for (uint32_t i = 0; i < program->site_count; i++)
        cases |= 1U << program->sites[i]->limit;
    cw_print(writer, ".func cuwarden_examine(.reg .b64 %cw_address, .reg .b64 %cw_context, "
                     ".reg .b32 %cw_site, .reg .b32 %cw_size)\n{\n.reg .b64 %cw_begin, %cw_end;\n");
    write_examination(writer, cases);
    cw_print(writer, "ret;\n}\n");
}
