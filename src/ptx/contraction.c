/* The assembler fuses a product into the sums that use it, and so rounds once, if nothing else uses
 * it and all are in one basic block. Where a check splits that block, the twin computes the product
 * again after the check, so that it is fused there as well. */
#include "plan.h"

enum {
    MAX_STEPS = 4 /* copies and negations between a product and its sum */
};

struct product {
    uint32_t fused_reads; /* of the statement's result */
    uint32_t part;        /* of the function, in which it was last computed */
    bool is_fused;
};

static bool may_fuse(const struct cw_statement *statement, const char *opcodes)
{
    return statement->is_float && cw_op_is(statement, opcodes) &&
           !cw_has(statement, ".rn .rz .rm .rp");
}

static bool hands_on(const struct cw_statement *statement)
{
    return cw_op_is(statement, "mov neg") && cw_plain_register(cw_operand(statement, 1));
}

static int32_t writer_of(const struct cw_statement *statement, uint32_t operand)
{
    const struct cw_operand *input = cw_operand(statement, operand);
    return cw_plain_register(input) && input->tokens->writer >= (int32_t)statement->block
               ? input->tokens->writer
               : -1;
}

/* Marks the statements whose results only sums read. */
static void find_fused(const struct cw_function *function, struct product *products)
{
    for (uint32_t i = function->statement_count; i--;) {
        const struct cw_statement *statement = &function->statements[i];
        const struct cw_name *result = cw_plain_register(cw_destination(statement));
        products[i].is_fused = result && result->write_count == 1 && !statement->guard &&
                               !statement->moved_to && products[i].fused_reads &&
                               products[i].fused_reads == result->mention_count - 1 &&
                               (may_fuse(statement, "mul") || hands_on(statement));
        if (may_fuse(statement, "add sub") || (products[i].is_fused && hands_on(statement)))
            for (uint32_t k = 1; k < 3; k++)
                if (writer_of(statement, k) >= 0)
                    products[writer_of(statement, k)].fused_reads++;
    }
}

static void repeat_product(struct cw_program *program, struct cw_function *function,
                           struct product *products, struct cw_statement *reader, int32_t writer)
{
    int32_t chain[MAX_STEPS + 1];
    size_t length = 0;
    for (; writer >= 0 && products[writer].is_fused && length < CW_COUNT(chain);
         writer = writer_of(&function->statements[writer], 1)) {
        chain[length++] = writer;
        if (cw_op_is(&function->statements[writer], "mul"))
            break;
    }
    if (!length || !cw_op_is(&function->statements[chain[length - 1]], "mul"))
        return;
    uint32_t part = products[reader - function->statements].part;
    while (length--) {
        if (products[chain[length]].part == part)
            continue;
        products[chain[length]].part = part;
        struct cw_statement *repeated = &function->statements[chain[length]];
        repeated->keeps_factors = cw_op_is(repeated, "mul");
        *CW_APPEND(program->arena, reader->repeats, reader->repeat_count) = repeated;
    }
}

void cw_keep_contractions(struct cw_program *program)
{
    CW_EACH_FUNCTION (function, program) {
        struct product *products =
            cw_allocate(program->arena, function->statement_count, sizeof *products);
        find_fused(function, products);
        uint32_t part = 0;
        CW_EACH_STATEMENT (statement, function) {
            struct product *own = &products[statement - function->statements];
            own->part = part += statement->check || statement->stop;
            if (may_fuse(statement, "add sub") || (own->is_fused && hands_on(statement)))
                for (uint32_t k = 1; k < 3; k++)
                    repeat_product(program, function, products, statement, writer_of(statement, k));
        }
    }
}
