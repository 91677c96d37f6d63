/* The search for the block that holds an address. */
#include "emit.h"
#include "twin_abi.h"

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
    cw_load_parameter(writer, 64, "%cwf_at", CW_AT(twin_parameter, table));
    cw_print(
        writer,
        "mov.b64 %cw_begin, 0;\nmov.b64 %cw_end, 0x7000000000000000;\n"
        "setp.eq.u64 %cwf_p, %cwf_at, 0;\n@%cwf_p bra $cwf_done;\n"
        "ld.global.u32 %cwf_count, [%cwf_at];\nmin.u32 %cwf_count, %cwf_count, %u;\nsetp.eq.u32 "
        "%cwf_p, %cwf_count, 0;\n"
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
        CW_TABLE_BLOCKS, CW_AT(block_table, blocks), CW_AT(block_table, blocks),
        CW_AT(block_table, blocks) + 8);
    /* The barrier of a cooperative launch is in memory of the driver's. */
    if (writer->program->reads_environment)
        cw_print(writer, "mov.u32 %cwf_count, %envreg2;\nmov.u32 %cwf_half, %envreg1;\nmov.b64 "
                         "%cw_begin, {%cwf_count, %cwf_half};\n"
                         "sub.s64 %cw_end, %cw_address, %cw_begin;\nsetp.lt.u64 %cwf_p, %cw_end, "
                         "64;\nsetp.ne.and.u64 %cwf_p, %cw_begin, 0, %cwf_p;\n"
                         "add.s64 %cw_end, %cw_begin, 64;\n@%cwf_p bra $cwf_done;\n");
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
