/* What a twin writes for the host: its sites' records, and the reports of misses. */
#include "emit.h"
#include "twin_abi.h"

enum {
    SHORT_WAIT = 100000, /* cycles, for another thread's report */
    LONG_WAIT = 20000000
};

void cw_write_record(const struct cw_writer *writer)
{
    cw_load_parameter(writer, 64, "%cw_begin", CW_AT(twin_parameter, records));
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
             reach + CW_AT(reach, inverted_begin), times, reach + CW_AT(reach, bytes),
             reach + CW_AT(reach, end));
}

static void write_fields(const struct cw_writer *writer)
{
    static const struct {
        const char *value;
        unsigned place;
    } fields[] = {{"%cwe_miss", CW_AT(miss_report, miss)},
                  {"%cw_size", CW_AT(miss_report, width)},
                  {"%cwe_extent", CW_AT(miss_report, array_bytes)},
                  {"%tid.x", CW_AT(miss_report, thread[0])},
                  {"%tid.y", CW_AT(miss_report, thread[1])},
                  {"%tid.z", CW_AT(miss_report, thread[2])},
                  {"%ctaid.x", CW_AT(miss_report, block[0])},
                  {"%ctaid.y", CW_AT(miss_report, block[1])},
                  {"%ctaid.z", CW_AT(miss_report, block[2])}};
    cw_print(writer, "st.global.u64 [%cw_end+%u], %cw_address;\n", CW_AT(miss_report, address));
    for (size_t i = 0; i < CW_COUNT(fields); i++)
        cw_print(writer,
                 "mov.u32 %cwe_word, %s;\nst.volatile.global.u32 [%cw_end+%u], %cwe_word;\n",
                 fields[i].value, fields[i].place);
    cw_load_parameter(writer, 32, "%cwe_word", CW_AT(twin_parameter, launch));
    cw_print(writer,
             "st.global.u32 [%cw_end+%u], %cwe_word;\n"
             "and.b32 %cwe_word, %cw_site, 0xffffff;\nst.global.u32 [%cw_end+%u], %cwe_word;\n",
             CW_AT(miss_report, launch), CW_AT(miss_report, site));
    cw_print(writer, "and.b32 %cwe_word, %cw_site, %u;\nst.global.u32 [%cw_end+%u], %cwe_word;\n",
             CW_SITE_POISONED_INDEX, CW_AT(miss_report, poisoned_index));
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
             CW_AT(site_record, reported), cycles, cycles, cycles);
}

/* The thread that claims a report writes it. The others wait, since their access may be a fault
 * that ends the kernel. */
void cw_write_report(const struct cw_writer *writer)
{
    cw_write_record(writer);
    cw_print(writer,
             "ld.volatile.global.u32 %cwe_word, [%cw_begin+%u];\n"
             "shr.u32 %cwe_word, %cwe_word, %cwe_miss;\nand.b32 %cwe_word, %cwe_word, "
             "1;\nsetp.ne.u32 %cwe_p, %cwe_word, 0;\n"
             "@%cwe_p bra $cwe_reported;\nshl.b32 %cwe_word, 1, %cwe_miss;\n"
             "atom.global.or.b32 %cwe_word, [%cw_begin+%u], %cwe_word;\n"
             "shr.u32 %cwe_word, %cwe_word, %cwe_miss;\nand.b32 %cwe_word, %cwe_word, "
             "1;\nsetp.ne.u32 %cwe_p, %cwe_word, 0;\n"
             "@%cwe_p bra $cwe_claimed;\n",
             CW_AT(site_record, reported), CW_AT(site_record, claimed));
    cw_load_parameter(writer, 64, "%cw_end", CW_AT(twin_parameter, report_count));
    cw_print(
        writer,
        "atom.global.inc.u32 %cwe_number, [%cw_end], -2;\nand.b32 %cwe_word, %cwe_number, %u;\n",
        CW_MISS_REPORTS - 1);
    cw_load_parameter(writer, 64, "%cw_end", CW_AT(twin_parameter, reports));
    cw_print(writer, "mad.wide.u32 %cw_end, %cwe_word, %u, %cw_end;\n",
             (unsigned)sizeof(struct cw_miss_report));
    write_fields(writer);
    cw_print(writer,
             "membar.sys;\nadd.u32 %cwe_number, %cwe_number, 1;\n"
             "st.volatile.global.u32 [%cw_end+%u], %cwe_number;\nmembar.sys;\n"
             "shl.b32 %cwe_word, 1, %cwe_miss;\nred.global.or.b32 [%cw_begin+%u], %cwe_word;\n"
             "$cwe_claimed:\n",
             CW_AT(miss_report, sequence), CW_AT(site_record, reported));
    write_wait(writer, SHORT_WAIT);
    write_wait(writer, LONG_WAIT);
    cw_print(writer, "$cwe_reported:\n");
    cw_write_reach(writer, CW_AT(site_record, outside), "1");
}
