/* One instruction: its parts, and the questions that every pass asks of it. */
#include "program.h"

/* A sum of integers, as in `+4` or `+-8`. */
static bool read_offset(const struct cw_token *at, const struct cw_token *end, int64_t *sum)
{
    *sum = 0;
    while (at < end) {
        bool negative = false;
        for (; at < end && cw_is_among(at, "+ -"); at++)
            negative ^= cw_is(at, "-");
        int64_t value;
        if (at == end || !cw_integer(at++, &value))
            return false;
        *sum = (int64_t)((uint64_t)*sum + (negative ? -(uint64_t)value : (uint64_t)value));
    }
    return true;
}

static void classify(struct cw_operand *operand)
{
    const struct cw_token *at = operand->tokens, *end = at + operand->count;
    if (cw_is_among(at, "{ (")) {
        operand->kind = CW_OPERAND_LIST;
        return;
    }
    bool is_address = cw_is(at, "[") && operand->count > 2;
    at += is_address;
    end -= is_address;
    const struct cw_token *base = at->kind == CW_TOKEN_WORD ? at++ : NULL;
    if (!read_offset(at, end, &operand->value))
        return;
    operand->base = base;
    operand->kind = is_address ? CW_OPERAND_ADDRESS : base ? CW_OPERAND_WORD : CW_OPERAND_INTEGER;
}

static void split_operands(struct cw_arena *arena, struct cw_statement *statement,
                           struct cw_token *at)
{
    struct cw_token *end = statement->tokens + statement->token_count;
    while (at < end) {
        struct cw_token *first = at;
        for (int depth = 0; at < end && (depth || !cw_is(at, ",")); at++)
            if (at->kind == CW_TOKEN_MARK)
                depth += cw_is_among(at, "[ { (") - cw_is_among(at, "] } )");
        if (at == first)
            cw_fail(arena, CW_PTX_DAMAGED, "line %u of its PTX lacks an operand", statement->line);
        struct cw_operand *operand =
            CW_APPEND(arena, statement->operands, statement->operand_count);
        *operand = (struct cw_operand){.tokens = first, .count = (uint32_t)(at - first)};
        classify(operand);
        at += at < end;
    }
}

void cw_parse_instruction(struct cw_lexer *lexer, struct cw_statement *statement)
{
    struct cw_arena *arena = lexer->arena;
    for (struct cw_lexer ahead = *lexer; !cw_accept(&ahead, ";"); cw_take(&ahead))
        statement->token_count++;
    /* One more, of the kind CW_TOKEN_END, stops the loops below. */
    statement->tokens = cw_allocate(arena, statement->token_count + 1, sizeof(struct cw_token));
    for (uint32_t i = 0; i < statement->token_count; i++)
        statement->tokens[i] = cw_take(lexer);
    cw_expect(lexer, ";");
    if (statement->kind != CW_INSTRUCTION)
        return;

    struct cw_token *at = statement->tokens;
    if (cw_is(at, "@")) {
        statement->is_negated = cw_is(++at, "!");
        at += statement->is_negated;
        statement->guard = at;
        at += at->kind == CW_TOKEN_WORD;
    }
    if (at->kind != CW_TOKEN_WORD)
        cw_fail(arena, CW_PTX_DAMAGED, "line %u of its PTX is no instruction", statement->line);
    for (statement->opcode = at++; at->kind == CW_TOKEN_DOTTED; at++) {
        statement->modifier_count++;
        unsigned bits = cw_type_bits(at);
        if (bits) {
            statement->bits = bits;
            statement->is_float |= at->text[1] == 'f' || at->text[2] == 'f';
        } else if (!statement->space) {
            statement->space = cw_space_of(at);
        }
    }
    split_operands(arena, statement, at);
}

bool cw_op_is(const struct cw_statement *statement, const char *opcodes)
{
    return statement->opcode && cw_is_among(statement->opcode, opcodes);
}

bool cw_has(const struct cw_statement *statement, const char *modifiers)
{
    for (uint32_t i = 1; i <= statement->modifier_count; i++)
        if (cw_is_among(&statement->opcode[i], modifiers))
            return true;
    return false;
}

const struct cw_operand *cw_operand(const struct cw_statement *statement, uint32_t index)
{
    static struct cw_token end;
    static const struct cw_operand none = {.tokens = &end};
    return index < statement->operand_count ? &statement->operands[index] : &none;
}

const struct cw_operand *cw_destination(const struct cw_statement *statement)
{
    const struct cw_operand *first = cw_operand(statement, 0);
    bool is_read = cw_is(first->tokens, "[") || cw_op_is(statement, "brx nanosleep") ||
                   (cw_op_is(statement, "bar barrier") && !cw_has(statement, ".red")) ||
                   (cw_op_is(statement, "call") && first->kind != CW_OPERAND_LIST);
    return is_read ? cw_operand(statement, UINT32_MAX) : first;
}

struct cw_name *cw_register(const struct cw_token *token)
{
    return token && token->name && token->name->kind == CW_NAME_REGISTER ? token->name : NULL;
}

struct cw_name *cw_plain_register(const struct cw_operand *operand)
{
    return operand->count == 1 ? cw_register(operand->tokens) : NULL;
}

struct cw_name *cw_base_name(const struct cw_operand *operand)
{
    return operand->base ? operand->base->name : NULL;
}

bool cw_is_constant_word(const struct cw_token *word)
{
    return cw_is_among(word, "%tid %ntid %ctaid %nctaid %laneid WARP_SZ");
}

bool cw_is_integer_arithmetic(const struct cw_statement *statement)
{
    const struct cw_name *result = cw_plain_register(cw_destination(statement));
    if (!result || !result->bits || result->bits == 8 || result->bits > 64 || statement->guard ||
        statement->is_float || cw_has(statement, ".cc"))
        return false;
    const struct cw_name *source = cw_base_name(cw_operand(statement, 1));
    if (cw_op_is(statement, "ld"))
        return source && source->kind == CW_NAME_ARGUMENT;
    return cw_op_is(statement,
                    "mov add sub mul mad shl shr and or xor not neg abs min max cvt cvta "
                    "selp setp bfe bfi lop3 prmt shf mul24 mad24 div rem");
}

static uint32_t callee_place(const struct cw_statement *call)
{
    return cw_operand(call, 0)->kind == CW_OPERAND_LIST;
}

bool cw_falls_through(const struct cw_statement *instruction)
{
    return instruction->guard || !cw_op_is(instruction, "bra brx ret exit trap");
}

struct cw_name *cw_callee(const struct cw_statement *call)
{
    return cw_base_name(cw_operand(call, callee_place(call)));
}

const struct cw_operand *cw_call_arguments(const struct cw_statement *call)
{
    return cw_operand(call, callee_place(call) + 1);
}

struct cw_name *cw_list_item(const struct cw_operand *list, uint32_t index)
{
    for (uint32_t i = 1; list->kind == CW_OPERAND_LIST && i + 1 < list->count; i++) {
        if (!index)
            return cw_is_among(&list->tokens[i + 1], ", ) }") ? list->tokens[i].name : NULL;
        index -= cw_is(&list->tokens[i], ",");
    }
    return NULL;
}

const struct cw_statement *cw_only_writer(const struct cw_name *name)
{
    if (!name || name->write_count != 1 || name->writer < 0)
        return NULL;
    return &name->function->statements[name->writer];
}
