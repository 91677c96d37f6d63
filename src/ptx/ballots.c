/* A workaround for ptxas 13.0. Where a warp votes on each bit of a number, as CUB's radix sort
 * does, it moves seven bits into all seven predicate registers at once, and with a twin's branches
 * around that it can fail to allocate registers. So the twin hides three of each byte's masks from
 * it. */
#include "plan.h"

static struct cw_statement *writer_of(const struct cw_function *function,
                                      const struct cw_statement *reader, const char *opcode)
{
    const struct cw_operand *input = cw_operand(reader, 1);
    if (!cw_plain_register(input) || input->tokens->writer < 0)
        return NULL;
    struct cw_statement *writer = &function->statements[input->tokens->writer];
    return cw_op_is(writer, opcode) ? writer : NULL;
}

static uint32_t mask_of(const struct cw_statement *masking)
{
    const struct cw_operand *mask = cw_operand(masking, 2);
    const struct cw_name *name = cw_plain_register(mask);
    if (name)
        return name->range.is_known && name->range.low == name->range.high ? name->range.low : 0;
    return mask->kind == CW_OPERAND_INTEGER ? (uint32_t)mask->value : 0;
}

void cw_hide_ballot_masks(struct cw_program *program)
{
    CW_EACH_FUNCTION (function, program)
        CW_EACH_STATEMENT (vote, function) {
            const struct cw_statement *test =
                cw_op_is(vote, "vote") ? writer_of(function, vote, "setp") : NULL;
            struct cw_statement *masking = test ? writer_of(function, test, "and") : NULL;
            uint32_t mask =
                masking && masking->bits == 32 && !masking->guard ? mask_of(masking) : 0;
            if (mask & 0x07070707 && !(mask & (mask - 1)))
                masking->hidden_mask = mask;
        }
}
