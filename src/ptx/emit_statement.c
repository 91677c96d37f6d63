/* The program's own names and instructions, as they read in the twin. */
#include <stdarg.h>

#include "emit.h"
#include "twin_abi.h"

static void write_name(const struct cw_writer *writer, const struct cw_name *name)
{
    const struct cw_symbol *symbol = name->symbol;
    struct cw_token word = name->word;
    if (name == writer->program->kernel->name) {
        fputs(CW_TWIN_NAME, writer->out);
        return;
    }
    if (name->number_in_module) {
        fprintf(writer->out, "$cw_array%u", name->number_in_module);
        return;
    }
    bool is_private = symbol && symbol->is_defined && !symbol->is_linked &&
                      writer->program->module->unit_count > 1;
    if (is_private || name->scope) {
        bool has_percent = word.text[0] == '%';
        fprintf(writer->out, "%ccw%u%c", name->kind == CW_NAME_REGISTER ? '%' : '$',
                symbol ? symbol->unit->number : name->scope,
                symbol        ? 'u'
                : has_percent ? '$'
                              : '_');
        word.text += has_percent;
        word.length -= has_percent;
    }
    fwrite(word.text, 1, word.length, writer->out);
}

static void write_value(const struct cw_writer *writer, const struct cw_token *token,
                        const struct cw_check *check)
{
    if (check && token->writer >= (int32_t)check->at)
        fprintf(writer->out, "%%cw_early%d", token->writer);
    else if (token->name)
        write_name(writer, token->name);
    else
        fwrite(token->text, 1, token->length, writer->out);
}

static void write_guard(const struct cw_writer *writer, const struct cw_statement *statement)
{
    if (!statement->guard)
        return;
    fputs(statement->is_negated ? "@!" : "@", writer->out);
    write_name(writer, statement->guard->name);
    fputc(' ', writer->out);
}

void cw_print(const struct cw_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        fwrite(format, 1, (size_t)(mark - format), writer->out);
        if (mark[1] == 'N') {
            write_name(writer, va_arg(arguments, const struct cw_name *));
        } else if (mark[1] == 'T') {
            unsigned bits = va_arg(arguments, const struct cw_name *)->bits;
            fprintf(writer->out, bits == 1 ? ".pred" : ".b%u", bits);
        } else if (mark[1] == 'V') {
            const struct cw_token *token = va_arg(arguments, const struct cw_token *);
            write_value(writer, token, va_arg(arguments, const struct cw_check *));
        } else if (mark[1] == 'G') {
            write_guard(writer, va_arg(arguments, const struct cw_statement *));
        } else if (mark[1] == 'd' && mark[2] != 'y') { /* and not %dynamic_smem_size */
            fprintf(writer->out, "%d", va_arg(arguments, int));
        } else if (mark[1] == 'u') {
            fprintf(writer->out, "%u", va_arg(arguments, unsigned));
        } else if (mark[1] == 's') {
            fputs(va_arg(arguments, const char *), writer->out);
        } else {
            fwrite(mark, 1, 2, writer->out);
        }
    }
    fputs(format, writer->out);
    va_end(arguments);
}

static bool is_variable(const struct cw_operand *operand)
{
    const struct cw_name *name = cw_base_name(operand);
    return name && name->kind == CW_NAME_VARIABLE;
}

static void write_opcode(const struct cw_writer *writer, const struct cw_statement *statement)
{
    /* A rounding mode is what keeps the assembler from fusing two operations. */
    bool needs_rounding = writer->function->name->symbol->unit->never_contracts &&
                          statement->is_float && cw_op_is(statement, "add sub mul") &&
                          !cw_has(statement, ".rn .rz .rm .rp");
    write_value(writer, statement->opcode, NULL);
    if (needs_rounding)
        fputs(".rn", writer->out);
    for (uint32_t i = 1; i <= statement->modifier_count; i++) {
        const struct cw_token *modifier = &statement->opcode[i];
        /* Another module's constant memory can be reached only as global memory. */
        if (cw_is(modifier, ".const"))
            fputs(cw_op_is(statement, "ld") ? ".global.nc" : ".global", writer->out);
        else
            write_value(writer, modifier, NULL);
    }
}

static void write_operand(const struct cw_writer *writer, const struct cw_statement *statement,
                          uint32_t index, const struct cw_check *check)
{
    const struct cw_operand *operand = &statement->operands[index];
    if (is_variable(operand)) {
        cw_print(writer,
                 operand->kind == CW_OPERAND_ADDRESS ? "[%cw_variable%u]" : "%cw_variable%u",
                 index);
        return;
    }
    CW_EACH_TOKEN (token, operand) {
        if (token->spaced && token != operand->tokens)
            fputc(' ', writer->out);
        write_value(writer, token, check);
    }
}

/* Each function of the program takes the twin's parameter and what is left of the budget. */
static void write_call(const struct cw_writer *writer, const struct cw_statement *call)
{
    unsigned shift = cw_budget_shift(writer, call);
    cw_print(writer, "bfe.u32 %cw_word, %cw_budget, %u, 16;\n", shift);
    write_guard(writer, call);
    write_opcode(writer, call);
    if (cw_operand(call, 0)->kind == CW_OPERAND_LIST) {
        write_operand(writer, call, 0, NULL);
        fputc(',', writer->out);
    }
    cw_print(writer, " %N, (", cw_callee(call));
    const struct cw_operand *arguments = cw_call_arguments(call);
    for (uint32_t i = 1; i + 1 < arguments->count; i++)
        write_value(writer, &arguments->tokens[i], NULL);
    cw_print(writer,
             "%s%cw_context, %cw_word);\n"
             "min.u32 %cw_word, %cw_word, %u;\n"
             "mad.lo.s32 %cw_budget, %cw_word, %d, %cw_budget;\n",
             arguments->count > 2 ? ", " : "", cw_callee(call)->function->site_count,
             -(1 << shift));
}

void cw_write_hidden_zero(const struct cw_writer *writer)
{
    cw_load_parameter(writer, 32, "%cw_hidden", CW_AT(twin_parameter, records));
    cw_print(writer, "and.b32 %cw_hidden, %cw_hidden, 1;\n");
}

void cw_write_instruction(const struct cw_writer *writer, const struct cw_statement *statement,
                          const struct cw_check *check)
{
    if (cw_op_is(statement, "call") && cw_callee(statement)->symbol->is_defined) {
        write_call(writer, statement);
        return;
    }
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        const struct cw_operand *operand = &statement->operands[i];
        if (!is_variable(operand))
            continue;
        cw_print(writer, "ld.const.u64 %cw_variable%u, [" CW_TWIN_VARIABLES "+%u];\n", i,
                 operand->base->name->index * (unsigned)sizeof(struct cw_bounds));
        /* This changes nothing, but the assembler learns from it. */
        if (writer->program->request->has_aligned_variables &&
            operand->base->name->declaration->bytes >= CW_VECTOR_BYTES)
            cw_print(writer, "and.b64 %cw_variable%u, %cw_variable%u, %d;\n", i, i,
                     -CW_VECTOR_BYTES);
        if (operand->value)
            fprintf(writer->out, "add.s64 %%cw_variable%u, %%cw_variable%u, %lld;\n", i, i,
                    (long long)operand->value);
    }
    if (statement->hidden_mask) {
        cw_write_hidden_zero(writer);
        cw_print(writer, "add.u32 %cw_hidden, %cw_hidden, %u;\n", statement->hidden_mask);
    }
    write_guard(writer, statement);
    write_opcode(writer, statement);
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        fputs(i ? ", " : " ", writer->out);
        if (statement->hidden_mask && i == 2)
            cw_print(writer, "%cw_hidden");
        else if (check && !i)
            cw_print(writer, "%cw_early%d", (int)(statement - writer->function->statements));
        else
            write_operand(writer, statement, i, check);
    }
    fputs(";\n", writer->out);
}

void cw_write_factors(const struct cw_writer *writer, const struct cw_statement *product)
{
    for (uint32_t i = 1; i < 3; i++) {
        const struct cw_name *factor = cw_plain_register(cw_operand(product, i));
        unsigned number = 2 * (unsigned)(product - writer->function->statements) + i;
        if (factor)
            cw_print(writer, ".reg .b%u %cw_factor%u;\nmov.b%u %cw_factor%u, %N;\n", factor->bits,
                     number, factor->bits, number, factor);
    }
}

void cw_write_repeat(const struct cw_writer *writer, const struct cw_statement *statement)
{
    write_opcode(writer, statement);
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        fputs(i ? ", " : " ", writer->out);
        if (i && statement->keeps_factors && cw_plain_register(&statement->operands[i]))
            cw_print(writer, "%cw_factor%u",
                     2 * (unsigned)(statement - writer->function->statements) + i);
        else
            write_operand(writer, statement, i, NULL);
    }
    fputs(";\n", writer->out);
}
