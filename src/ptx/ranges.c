/* What is certain of integers and of addresses' offsets: their bounds, and their low zero bits. */
#include "program.h"

enum {
    MAX_ZERO_BITS = 12,
    MAX_ROUNDS = 16
};

static const struct cw_range unknown;

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static struct cw_range between(uint64_t low, uint64_t high)
{
    return low <= high && high <= INT32_MAX ? (struct cw_range){true, (uint32_t)low, (uint32_t)high}
                                            : unknown;
}

static bool is_offset(struct cw_origin origin)
{
    return origin.kind >= CW_ORIGIN_CANDIDATE && origin.kind <= CW_ORIGIN_SYMBOL;
}

/* An operand's facts are of use if they are measured from the same place as the result's. */
static bool carries_over(const struct cw_operand *operand, const struct cw_name *result)
{
    struct cw_origin origin = cw_origin_of(operand);
    return !is_offset(origin) || (result && cw_same_origin(origin, result->origin));
}

static struct cw_range range_of(const struct cw_program *program, const struct cw_operand *operand,
                                const struct cw_name *result)
{
    const struct cw_name *name = cw_base_name(operand);
    if (!carries_over(operand, result))
        return unknown;
    if (operand->kind == CW_OPERAND_INTEGER || (name && name->kind >= CW_NAME_ARRAY))
        return between((uint64_t)operand->value, (uint64_t)operand->value);
    if (name && cw_plain_register(operand))
        return name->range;
    if (cw_is(operand->tokens, "%tid"))
        return between(0, program->kernel->max_threads - 1);
    return cw_is(operand->tokens, "%laneid") ? between(0, 31) : unknown;
}

static struct cw_range plus(struct cw_range a, struct cw_range b)
{
    return a.is_known && b.is_known ? between((uint64_t)a.low + b.low, (uint64_t)a.high + b.high)
                                    : unknown;
}

static struct cw_range times(struct cw_range a, struct cw_range b)
{
    return a.is_known && b.is_known ? between((uint64_t)a.low * b.low, (uint64_t)a.high * b.high)
                                    : unknown;
}

/* Of operations on integers alone. */
static struct cw_range bitwise(const struct cw_statement *statement, struct cw_range a,
                               struct cw_range b, struct cw_range c)
{
    bool both = a.is_known && b.is_known, is_unsigned = !cw_has(statement, ".s32 .s64");
    if (cw_op_is(statement, "and") || (cw_op_is(statement, "min") && (both || is_unsigned)))
        return between(0,
                       smaller(a.is_known ? a.high : UINT32_MAX, b.is_known ? b.high : UINT32_MAX));
    if (cw_op_is(statement, "or xor") && both)
        return between(0, smaller((uint64_t)a.high + b.high,
                                  UINT32_MAX >> __builtin_clz(a.high | b.high | 1)));
    if (cw_op_is(statement, "shl") && both && b.high < 31)
        return between((uint64_t)a.low << b.low, (uint64_t)a.high << b.high);
    if (cw_op_is(statement, "shr") && both && b.high < 32)
        return between(a.low >> b.high, a.high >> b.low);
    if (cw_op_is(statement, "rem") && b.is_known && b.low && (a.is_known || is_unsigned))
        return between(0, b.high - 1);
    if (cw_op_is(statement, "bfe") && is_unsigned && c.is_known && c.high < 31)
        return between(0, (UINT64_C(1) << c.high) - 1);
    return unknown;
}

static struct cw_range computed_range(const struct cw_program *program,
                                      const struct cw_statement *statement,
                                      const struct cw_name *result)
{
    if (cw_op_is(statement, "ld"))
        return cw_has(statement, ".u8") ? between(0, UINT8_MAX) : unknown;
    if (statement->is_float || result->bits < 32 || cw_has(statement, ".hi .s8 .s16 .sat"))
        return unknown;
    if (cw_op_is(statement, "cvt") && cw_has(statement, ".u8 .u16"))
        return statement->bits <= 16 ? between(0, (1U << statement->bits) - 1) : unknown;
    /* Only an addition or a copy keeps an offset an offset. */
    const struct cw_name *kept = cw_op_is(statement, "mov cvt cvta add selp") ? result : NULL;
    struct cw_range a = range_of(program, cw_operand(statement, 1), kept);
    struct cw_range b = range_of(program, cw_operand(statement, 2), kept);
    struct cw_range c = range_of(program, cw_operand(statement, 3), result);
    if (result->origin.offset && result->origin.kind == CW_ORIGIN_SYMBOL &&
        cw_is_among(cw_operand(statement, 1)->tokens, "%SP %SPL"))
        return between(0, 0);
    if (cw_op_is(statement, "mov cvt") ||
        (cw_op_is(statement, "cvta") && is_offset(result->origin)))
        return a;
    if (cw_op_is(statement, "add"))
        return plus(a, b);
    if (cw_op_is(statement, "mad"))
        return plus(times(a, b), c);
    if (cw_op_is(statement, "selp"))
        return a.is_known && b.is_known ? between(smaller(a.low, b.low), larger(a.high, b.high))
                                        : unknown;
    if (is_offset(result->origin))
        return unknown;
    return cw_op_is(statement, "mul") ? times(a, b) : bitwise(statement, a, b, c);
}

static uint64_t zero_bits_of(const struct cw_operand *operand, const struct cw_name *result)
{
    const struct cw_name *name = cw_base_name(operand);
    if (!carries_over(operand, result))
        return 0;
    if (operand->kind == CW_OPERAND_INTEGER || (name && name->kind >= CW_NAME_ARRAY))
        return (uint64_t)__builtin_ctzll((uint64_t)operand->value | 1U << MAX_ZERO_BITS);
    return name && cw_plain_register(operand) ? name->zero_bits : 0;
}

static uint64_t computed_zero_bits(const struct cw_statement *statement,
                                   const struct cw_name *result)
{
    const struct cw_operand *first = cw_operand(statement, 1), *second = cw_operand(statement, 2);
    if (statement->is_float || cw_has(statement, ".hi .sat"))
        return 0;
    if (cw_op_is(statement, "ld")) {
        const struct cw_name *parameter = cw_base_name(first);
        return is_offset(result->origin) && parameter == result->origin.name ? MAX_ZERO_BITS : 0;
    }
    if (result->origin.offset && result->origin.kind == CW_ORIGIN_SYMBOL &&
        cw_is_among(first->tokens, "%SP %SPL"))
        return MAX_ZERO_BITS;
    if (cw_op_is(statement, "mov cvt cvta"))
        return zero_bits_of(first, result);
    if (cw_op_is(statement, "add sub selp"))
        return smaller(zero_bits_of(first, result), zero_bits_of(second, result));
    uint64_t a = zero_bits_of(first, NULL), b = zero_bits_of(second, NULL);
    if (cw_op_is(statement, "mad"))
        return smaller(a + b, zero_bits_of(cw_operand(statement, 3), result));
    if (is_offset(result->origin))
        return 0;
    if (cw_op_is(statement, "mul"))
        return a + b;
    if (cw_op_is(statement, "shl"))
        return a + (second->kind == CW_OPERAND_INTEGER ? (uint8_t)second->value : 0);
    if (cw_op_is(statement, "and"))
        return larger(a, b);
    return cw_op_is(statement, "or xor") ? smaller(a, b) : 0;
}

static void reset_zero_bits(struct cw_function *function, uint8_t count)
{
    CW_EACH_STATEMENT (statement, function) {
        const struct cw_operand *results = cw_destination(statement);
        CW_EACH_TOKEN (token, results)
            if (cw_register(token))
                token->name->zero_bits = count;
    }
    for (uint32_t i = 0; i < function->parameter_count; i++)
        function->parameters[i]->zero_bits = 0;
}

static bool lower_zero_bits(struct cw_function *function)
{
    bool changed = false;
    CW_EACH_STATEMENT (statement, function) {
        const struct cw_operand *results = cw_destination(statement);
        CW_EACH_TOKEN (token, results) {
            struct cw_name *result = cw_register(token);
            if (!result || !result->zero_bits)
                continue;
            uint64_t count = results->count == 1 ? computed_zero_bits(statement, result) : 0;
            changed |= count < result->zero_bits;
            result->zero_bits = (uint8_t)smaller(count, result->zero_bits);
        }
    }
    return changed;
}

void cw_find_ranges(struct cw_program *program)
{
    CW_EACH_FUNCTION (function, program) {
        CW_EACH_STATEMENT (statement, function) {
            struct cw_name *result = cw_plain_register(cw_destination(statement));
            if (result && result->write_count == 1 && !statement->guard)
                result->range = computed_range(program, statement, result);
        }
        reset_zero_bits(function, MAX_ZERO_BITS);
        for (int round = 0; lower_zero_bits(function); round++)
            if (round == MAX_ROUNDS)
                reset_zero_bits(function, 0);
    }
}
