/* A thread remembers the last poison that it computed with, and reports it when it returns. No
 * branch waits for a load. */
#include <inttypes.h>

#include "emit.h"
#include "twin_abi.h"

/* An atomic's old value is fetched, at the price of a wait, only where it is likely to be the
 * first: in each thread's first few, in the grid's first blocks. */
enum {
    PROBED_BLOCKS = 256,
    PROBES = 4,
    COUNTED_ON = 1 << 20 /* how far other threads may have raised a counter from the poison */
};

void cw_write_poison_prologue(const struct cw_writer *writer)
{
    if (writer->function->tests_poison)
        cw_print(writer,
                 ".reg .b64 %cw_poisoned_address, %cw_old64;\n.reg .b16 %cw_old16;\n"
                 ".reg .b32 %cw_poisoned_site, %cw_probes, %cw_old32;\n.reg .pred %cw_probing;\n"
                 "mov.u32 %cw_poisoned_site, 0;\nmov.b64 %cw_poisoned_address, 0;\n"
                 "mov.u32 %cw_word, %ctaid.y;\nmov.u32 %cw_width, %nctaid.x;\nmov.u32 %cw_index, "
                 "%ctaid.x;\n"
                 "mad.lo.u32 %cw_index, %cw_word, %cw_width, %cw_index;\n"
                 "setp.lt.u32 %cw_p, %cw_index, %u;\nselp.u32 %cw_probes, %u, 0, %cw_p;\n",
                 PROBED_BLOCKS, PROBES);
}

static void write_address(const struct cw_writer *writer, const struct cw_access *access)
{
    const struct cw_token *base = access->address->base;
    if (cw_register(base))
        cw_print(writer, "mov.b64 %cw_base, %N;\n", base->name);
    else
        cw_print(writer, "mov.b64 %cw_base, 0;\n");
}

static uint64_t poison_of(unsigned bits)
{
    return bits == 64 ? (uint64_t)CW_POISON << 32 | CW_POISON : CW_POISON;
}

/* Sets %cw_p if `word`, or else an atomic's old value, equals `value`. With `adds` it stays set. */
static void write_equals(const struct cw_writer *writer, const struct cw_name *word, unsigned bits,
                         uint64_t value, bool adds)
{
    cw_print(writer, "setp.eq%s.b%u %cw_p, ", adds ? ".or" : "", word ? word->bits : bits);
    if (word)
        cw_print(writer, "%N", word);
    else
        cw_print(writer, "%cw_old%u", bits);
    fprintf(writer->out, ", 0x%" PRIx64 "%s;\n", value, adds ? ", %cw_p" : "");
}

/* The same for `bits` of poison, which a load may have widened. Two bytes may be either half. */
static void write_comparison(const struct cw_writer *writer, const struct cw_name *word,
                             unsigned bits, bool adds)
{
    if (bits == 16) {
        write_equals(writer, word, bits, CW_POISON & UINT16_MAX, adds);
        write_equals(writer, word, bits, CW_POISON >> 16, true);
    } else {
        write_equals(writer, word, bits, poison_of(bits), adds);
    }
}

/* A whole word tells more than a vector's first half would. */
static unsigned probed_bits(const struct cw_access *access)
{
    return access->statement->bits == 16 && access->width > 2 ? 32 : access->statement->bits;
}

static const struct cw_statement *next_instruction(const struct cw_function *function,
                                                   const struct cw_statement *at)
{
    while (at < function->statements + function->statement_count && at->kind != CW_INSTRUCTION)
        at++;
    return at < function->statements + function->statement_count ? at : NULL;
}

static bool returns_at(const struct cw_function *function, const struct cw_statement *at)
{
    at = next_instruction(function, at);
    return !at || (cw_op_is(at, "ret") && !at->guard);
}

/* Only a thread that has something to report takes another way out. If all did, those that leave
 * early might be held for the others, which may wait for them at a barrier. */
static void write_way_out(const struct cw_writer *writer, const struct cw_statement *guarded)
{
    cw_print(writer, "setp.ne.u32 %cw_p, %cw_poisoned_site, 0;\n");
    if (guarded && guarded->guard)
        cw_print(writer, "setp.ne.and.u32 %cw_p, %cw_poisoned_site, 0, %s%N;\n",
                 guarded->is_negated ? "!" : "", guarded->guard->name);
    cw_print(writer, "@%cw_p bra $cw_poisoned;\n");
}

void cw_write_poison_before(const struct cw_writer *writer, const struct cw_statement *statement)
{
    const struct cw_function *function = writer->function;
    if (!function->tests_poison)
        return;
    for (const struct cw_poison_test *test = statement->poison_tests; test; test = test->next) {
        for (uint32_t i = 0; i < test->word_count; i++)
            write_comparison(writer, test->words[i], test->access->statement->bits, i);
        cw_print(writer,
                 "@%cw_p mov.u32 %cw_poisoned_site, %u;\n@%cw_p mov.b64 %cw_poisoned_address, "
                 "%cw_loaded%u;\n",
                 test->access->site | CW_SITE_POISONED, test->access->site);
    }
    const struct cw_access *access = statement->access_count ? statement->accesses : NULL;
    if (access && (access->poison_test_count || access->is_probed)) {
        write_address(writer, access);
        if (access->poison_test_count)
            cw_print(writer, "add.s64 %cw_loaded%u, %cw_base, %d;\n", access->site,
                     (int)(access->address->value - access->offset));
    }
    if (access && access->is_probed) {
        unsigned bits = probed_bits(access);
        cw_print(writer, "setp.ne.u32 %cw_probing, %cw_probes, 0;\n");
        if (statement->guard)
            cw_print(writer, "setp.ne.and.u32 %cw_probing, %cw_probes, 0, %s%N;\n",
                     statement->is_negated ? "!" : "", statement->guard->name);
        cw_print(
            writer,
            "mov.b%u %cw_old%u, 0;\n@%cw_probing ld.relaxed.gpu%s.b%u %cw_old%u, [%cw_base+%d];\n"
            "@%cw_probing sub.u32 %cw_probes, %cw_probes, 1;\n",
            bits, bits, access->space ? ".global" : "", bits, bits, (int)access->address->value);
    }
    const struct cw_name *label =
        cw_op_is(statement, "bra") ? cw_base_name(cw_operand(statement, 0)) : NULL;
    if ((label && label->kind == CW_NAME_LABEL &&
         returns_at(function, &function->statements[label->index])) ||
        (cw_op_is(statement, "ret") && statement->guard))
        write_way_out(writer, statement);
}

void cw_write_poison_after(const struct cw_writer *writer, const struct cw_statement *statement)
{
    if (!writer->function->tests_poison || statement->kind != CW_INSTRUCTION)
        return;
    if (statement->access_count && statement->accesses->is_probed) {
        write_comparison(writer, NULL, probed_bits(statement->accesses), false);
        cw_print(writer,
                 "@%cw_p mov.u32 %cw_poisoned_site, %u;\n@%cw_p add.s64 %cw_poisoned_address, "
                 "%cw_base, %d;\n",
                 statement->accesses->site | CW_SITE_POISONED,
                 (int)(statement->accesses->address->value - statement->accesses->offset));
    }
    if (cw_falls_through(statement) && returns_at(writer->function, statement + 1))
        write_way_out(writer, NULL);
}

void cw_write_index_test(const struct cw_writer *writer, const struct cw_check *check,
                         const struct cw_group *group)
{
    if (!group->index)
        return;
    const struct cw_access *fetch = group->index_fetch;
    cw_print(writer,
             group->index->name->bits == 64
                 ? "mov.b64 %cw_end, %V;\n"
                 : "mov.b32 %cw_word, %V;\ncvt.u64.u32 %cw_end, %cw_word;\n",
             group->index, check);
    fprintf(writer->out, "sub.u64 %%cw_end, %%cw_end, 0x%" PRIx64 ";\n",
            poison_of(fetch->statement->bits));
    cw_print(writer,
             "setp.le.u64 %cw_p, %cw_end, %u;\nsub.u32 %cw_word, %cw_index, %u;\n"
             "setp.le.and.u32 %cw_p, %cw_word, %u, %cw_p;\n@%cw_p or.b32 %cw_site, %cw_site, %u;\n",
             fetch->action == CW_PTX_ATOMIC ? COUNTED_ON : 0, group->first->site,
             group->last->site - group->first->site, CW_SITE_POISONED_INDEX);
}

void cw_write_poison_report(const struct cw_writer *writer)
{
    if (!writer->function->tests_poison)
        return;
    cw_print(writer, "$cw_poisoned:\nmov.b64 %cw_address, %cw_poisoned_address;\n"
                     "mov.u32 %cw_site, %cw_poisoned_site;\nmov.u32 %cw_size, -1;\n");
    cw_write_examine(writer, CW_CASE_POISON);
    cw_print(writer, "ret;\n");
}
