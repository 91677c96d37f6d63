/* The test at the top of a steady loop, which sends a warp to the copy without checks if all of its
 * remaining rounds are within bounds. The test rehearses the loop's integer arithmetic for this
 * round, the next and the last, and then puts its registers back. */
#include "emit.h"

enum {
    FEWEST_ROUNDS = 3 /* after this one, for the test to pay */
};

enum round {
    COUNTING, /* only the loop's condition is wanted */
    FIRST,
    SECOND,
    LAST,
    FIRST_SAMPLED,
    LAST_SAMPLED
};

/* Adds to the round's sum of addresses. */
static void rehearse_check(const struct cw_writer *writer, const struct cw_check *check,
                           enum round round)
{
    cw_write_moved(writer, check);
    if (round >= FIRST_SAMPLED) {
        cw_write_samples(writer, check, round == FIRST_SAMPLED ? "%cwl_rounds" : "1");
        return;
    }
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        cw_write_test(writer, check, group);
        if (round != SECOND || !cw_keeps_alignment(group->first))
            cw_print(writer, "or.pred %cw_miss, %cw_miss, %cw_out;\n");
        if (!cw_is_global(group->first))
            cw_print(writer, "cvt.s64.s32 %cw_base, %cw_offset;\n");
        cw_print(writer, "add.s64 %cwl_sum%d, %cwl_sum%d, %cw_base;\n", round, round);
        /* So a loop that begins in one block and ends in the other is out of line too. */
        if (group->first->alternative)
            cw_print(writer, "add.s64 %cwl_sum%d, %cwl_sum%d, %cw_begin;\n", round, round);
    }
}

/* Leaves the difference of the condition's two sides in %cwl_gap, and its result in %cwl_result. */
static void rehearse(const struct cw_writer *writer, const struct cw_loop *loop, enum round round)
{
    cw_print(writer, "mov.b64 %cwl_sum%d, 0;\n", round);
    for (uint32_t i = loop->first; i < loop->branch; i++) {
        const struct cw_statement *statement = &writer->function->statements[i];
        if (statement->check && round != COUNTING)
            rehearse_check(writer, statement->check, round);
        if (statement->motion != CW_MOVES_FREELY || statement == loop->condition)
            cw_write_instruction(writer, statement, NULL);
        if (statement != loop->condition)
            continue;
        cw_print(writer, "mov.pred %cwl_result, %N;\nsub.s%u %cwl_gap",
                 cw_plain_register(statement->operands), statement->bits);
        for (uint32_t side = 1; side < 3; side++) {
            fputs(", ", writer->out);
            CW_EACH_TOKEN (token, &statement->operands[side])
                cw_print(writer, "%V", token, NULL);
        }
        fputs(";\n", writer->out);
    }
}

static void restore(const struct cw_writer *writer, const struct cw_loop *loop)
{
    for (uint32_t i = 0; i < loop->rehearsed_count; i++)
        cw_print(writer, "mov%T %N, %cwl_start%u;\n", loop->rehearsed[i], loop->rehearsed[i], i);
}

static void miss_if(const struct cw_writer *writer, bool result)
{
    cw_print(writer,
             "%s.pred %cwl_result, %cwl_result;\nor.pred %cw_miss, %cw_miss, %cwl_result;\n",
             result ? "mov" : "not");
}

/* A warp stays together, or some of its threads would run the whole loop after the others. */
static void write_branch_if_any(const struct cw_writer *writer, const struct cw_loop *loop)
{
    cw_print(writer,
             "activemask.b32 %cwl_warp;\nvote.sync.any.pred %cw_miss, %cw_miss, %cwl_warp;\n"
             "@%cw_miss bra $cw_checked%u;\n",
             loop->first);
}

/* Sets %cwl_rounds. It is an estimate, which the rehearsal of the last round confirms. */
static void write_count(const struct cw_writer *writer, const struct cw_loop *loop)
{
    unsigned bits = loop->condition->bits;
    rehearse(writer, loop, COUNTING);
    for (uint32_t i = 0; i < loop->induction_count; i++)
        cw_print(writer, "sub.s%u %cwl_step%u, %N, %cwl_start%u;\n", loop->rehearsed[i]->bits, i,
                 loop->rehearsed[i], i);
    cw_print(writer, "mov.b%u %cwl_distance, %cwl_gap;\n", bits);
    rehearse(writer, loop, COUNTING);
    restore(writer, loop);
    cw_print(
        writer,
        "sub.s%u %cwl_gap, %cwl_gap, %cwl_distance;\nabs.s%u %cwl_gap, %cwl_gap;\n"
        "abs.s%u %cwl_distance, %cwl_distance;\n"
        "cvt.u32.u%u %cwl_rounds, %cwl_distance;\ncvt.u32.u%u %cwl_stride, %cwl_gap;\n"

        "mul.lo.u32 %cw_word, %cwl_stride, %u;\nsetp.lt.u32 %cw_miss, %cwl_rounds, %cw_word;\n",
        bits, bits, bits, bits, bits, FEWEST_ROUNDS);
    write_branch_if_any(writer, loop);
    bool goes_on_if_equal = cw_has(loop->condition, ".eq .le .ge .ls .hs") == loop->goes_on_if;
    cw_print(
        writer,
        "sub.u32 %cwl_rounds, %cwl_rounds, %u;\nmax.u32 %cwl_stride, %cwl_stride, 1;\n"
        "div.u32 %cwl_rounds, %cwl_rounds, %cwl_stride;\nadd.u32 %cwl_rounds, %cwl_rounds, 1;\n"
        "cvt.u64.u32 %cwl_wide_rounds, %cwl_rounds;\n",
        !goes_on_if_equal);
}

static void skip_to_last(const struct cw_writer *writer, const struct cw_loop *loop)
{
    for (uint32_t i = 0; i < loop->induction_count; i++) {
        const struct cw_name *name = loop->rehearsed[i];
        cw_print(writer, "mad.lo.s%u %N, %cwl_step%u, %s, %cwl_start%u;\n", name->bits, name, i,
                 name->bits == 64 ? "%cwl_wide_rounds" : "%cwl_rounds", i);
    }
}

/* The first and the last round give the reach of all. */
static void write_samples(const struct cw_writer *writer, const struct cw_loop *loop)
{
    cw_print(writer, "and.b32 %cw_word, %cw_budget, 0xffff;\nsetp.eq.u32 %cw_p, %cw_word, "
                     "0;\n@%cw_p bra $cwl_sampled;\n");
    /* Or the assembler would keep the test's addresses in registers for this. */
    cw_write_hidden_zero(writer);
    cw_print(writer, "cvt.u64.u32 %cw_base, %cw_hidden;\n");
    for (uint32_t i = 0; i < loop->induction_count; i++) {
        const struct cw_name *name = loop->rehearsed[i];
        cw_print(writer, "add.s%u %cwl_start%u, %cwl_start%u, %s;\n", name->bits, i, i,
                 name->bits == 64 ? "%cw_base" : "%cw_hidden");
    }
    restore(writer, loop);
    rehearse(writer, loop, FIRST_SAMPLED);
    skip_to_last(writer, loop);
    rehearse(writer, loop, LAST_SAMPLED);
    restore(writer, loop);
    /* The assembler unrolls only for a warp that it knows to be together. */
    cw_print(writer, "$cwl_sampled:\nbar.warp.sync %cwl_warp;\n");
}

void cw_write_loop_test(const struct cw_writer *writer, const struct cw_loop *loop)
{
    cw_print(writer,
             "{\n.reg .pred %cwl_result;\n.reg .b32 %cwl_rounds, %cwl_stride, %cwl_warp;\n"
             ".reg .b64 %cwl_wide_rounds, %cwl_sum<6>;\n.reg .b%u %cwl_gap, %cwl_distance;\n",
             loop->condition->bits);
    for (uint32_t i = 0; i < loop->rehearsed_count; i++) {
        const struct cw_name *name = loop->rehearsed[i];
        cw_print(writer, ".reg %T %cwl_start%u, %cwl_step%u;\nmov%T %cwl_start%u, %N;\n", name, i,
                 i, name, i, name);
    }
    write_count(writer, loop);
    cw_print(writer, "setp.ne.u32 %cw_miss, 0, 0;\n");
    rehearse(writer, loop, FIRST);
    miss_if(writer, !loop->goes_on_if);
    rehearse(writer, loop, SECOND);
    skip_to_last(writer, loop);
    rehearse(writer, loop, LAST);
    restore(writer, loop);
    /* An index that wraps around on the way shows as addresses that are out of line. */
    cw_print(writer,
             "sub.s64 %cwl_sum%d, %cwl_sum%d, %cwl_sum%d;\n"
             "mad.lo.s64 %cwl_sum0, %cwl_sum%d, %cwl_wide_rounds, %cwl_sum%d;\n"
             "setp.ne.or.s64 %cw_miss, %cwl_sum0, %cwl_sum%d, %cw_miss;\n",
             SECOND, SECOND, FIRST, SECOND, FIRST, LAST);
    miss_if(writer, loop->goes_on_if);
    write_branch_if_any(writer, loop);
    if (loop->has_global)
        write_samples(writer, loop);
    cw_print(writer, "}\nbra $cw_unchecked%u;\n$cw_checked%u:\n", loop->first, loop->first);
}

void cw_write_unchecked_loop(const struct cw_writer *writer, const struct cw_loop *loop)
{
    cw_print(writer, "bra $cw_after%u;\n$cw_unchecked%u:\n", loop->first, loop->first);
    for (uint32_t i = loop->first; i <= loop->last; i++) {
        const struct cw_statement *statement = &writer->function->statements[i];
        if (statement->kind != CW_INSTRUCTION)
            continue;
        cw_write_poison_before(writer, statement);
        if (i == loop->last)
            cw_print(writer, "%Gbra $cw_unchecked%u;\n", statement, loop->first);
        else
            cw_write_instruction(writer, statement, NULL);
        cw_write_poison_after(writer, statement);
    }
    cw_print(writer, "$cw_after%u:\n", loop->first);
}
