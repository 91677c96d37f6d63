/* Finds the pointers that are one of two arguments, as in `round % 2 ? front : back`. Their origin
 * is unknown, but an access through one must still lie in the block of either. */
#include "program.h"

enum {
    MAX_ROUNDS = 64,
    ANYTHING = 3 /* as a count of arguments */
};

static const struct cw_choice anything = {.count = ANYTHING};

static bool is_open(const struct cw_name *name)
{
    return name && name->bits == 64 &&
           (name->origin.kind == CW_ORIGIN_POINTER || name->origin.kind == CW_ORIGIN_OPAQUE);
}

static struct cw_choice choice_of(const struct cw_operand *operand)
{
    const struct cw_name *name = cw_plain_register(operand);
    if (name && cw_is_argument(name->origin))
        return (struct cw_choice){1, {name->origin}};
    return is_open(name) && name->write_count ? name->choice : anything;
}

static bool add_to(struct cw_choice *choice, struct cw_choice more)
{
    uint32_t before = choice->count;
    if (more.count == ANYTHING)
        choice->count = ANYTHING;
    for (uint32_t i = 0; i < more.count && choice->count != ANYTHING; i++) {
        uint32_t place = 0;
        while (place < choice->count && !cw_same_origin(choice->among[place], more.among[i]))
            place++;
        if (place < CW_COUNT(choice->among))
            choice->among[place] = more.among[i];
        choice->count += place == choice->count;
    }
    return choice->count != before;
}

/* Beside a sure pointer, 64 bits of unknown kind are an offset. */
static bool is_offset_from(const struct cw_operand *term, const struct cw_operand *pointer)
{
    enum cw_origin_kind kind = cw_origin_of(term).kind;
    return kind == CW_ORIGIN_INTEGER || (cw_origin_of(pointer).kind == CW_ORIGIN_POINTER &&
                                         (kind == CW_ORIGIN_OPAQUE || kind == CW_ORIGIN_CANDIDATE));
}

static struct cw_choice computed(const struct cw_statement *statement)
{
    const struct cw_operand *a = cw_operand(statement, 1), *b = cw_operand(statement, 2);
    if (cw_op_is(statement, "mov") ||
        (cw_op_is(statement, "cvta") && cw_has(statement, ".global")) ||
        (cw_op_is(statement, "add sub") && is_offset_from(b, a)))
        return choice_of(a);
    if (cw_op_is(statement, "add") && is_offset_from(a, b))
        return choice_of(b);
    if (cw_op_is(statement, "mad"))
        return choice_of(cw_operand(statement, 3));
    if (cw_op_is(statement, "selp")) {
        struct cw_choice both = choice_of(a);
        add_to(&both, choice_of(b));
        return both;
    }
    /* A register can get one argument by a load, and later another by a copy. */
    struct cw_origin loaded =
        cw_op_is(statement, "ld") ? cw_loaded_origin(statement, 0) : (struct cw_origin){0};
    return cw_is_argument(loaded) ? (struct cw_choice){1, {loaded}} : anything;
}

static bool follow(const struct cw_statement *statement, bool gives_up)
{
    const struct cw_operand *results = cw_destination(statement);
    bool changed = false;
    CW_EACH_TOKEN (token, results)
        if (is_open(cw_register(token)))
            changed |= add_to(&token->name->choice,
                              results->count == 1 && !gives_up ? computed(statement) : anything);
    return changed;
}

void cw_find_choices(struct cw_program *program)
{
    CW_EACH_FUNCTION (function, program) {
        for (uint32_t i = 0; i < function->parameter_count; i++)
            function->parameters[i]->choice = anything;
        bool changed = true;
        for (int round = 0; changed; round++) {
            changed = false;
            CW_EACH_STATEMENT (statement, function)
                changed |= follow(statement, round >= MAX_ROUNDS);
        }
    }
}
