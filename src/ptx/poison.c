/* Finds the loads whose values a kernel computes with, or stages in a shared array that it computes
 * with. Other copying, selecting and masking do not count: correct programs do those to padding. */
#include "plan.h"

enum {
    MAX_ROUNDS = 32,
    MAX_TESTS_IN_BLOCK = 32,
    MAX_STAGED_IN_BLOCK = 2, /* a tile is loaded by many threads, so a few loads stand for all */
    MAX_TESTS_OF_A_SUM = 4 /* an unrolled loop and its remainder may each be the first to use it */
};

static bool observe(const struct cw_token *token)
{
    struct cw_name *name = cw_register(token);
    if (!name || name->is_observed)
        return false;
    return name->is_observed = true;
}

static bool has_observed_result(const struct cw_statement *statement)
{
    const struct cw_operand *results = cw_destination(statement);
    CW_EACH_TOKEN (token, results)
        if (cw_register(token) && token->name->is_observed)
            return true;
    return false;
}

static bool observe_inputs(const struct cw_statement *statement)
{
    bool has_effect = cw_op_is(statement, "st atom red bra brx call ret exit trap cp stmatrix");
    /* A compiler computes both sides of && and ||, and the one then drops the other. */
    bool joins_conditions = cw_op_is(statement, "and or") && cw_has(statement, ".pred");
    if (!has_effect && (joins_conditions || !has_observed_result(statement)))
        return false;
    bool changed = observe(statement->guard);
    uint32_t first = cw_op_is(statement, "selp slct") ? 3 : cw_destination(statement)->count > 0;
    for (uint32_t i = first; i < statement->operand_count; i++)
        CW_EACH_TOKEN (token, &statement->operands[i])
            changed |= observe(token);
    return changed;
}

static bool computes(const struct cw_statement *statement)
{
    return cw_op_is(statement, "add sub mul mad fma div rem min max abs neg sqrt rsqrt rcp ex2 lg2 "
                               "sin cos tanh cvt setp set shl mul24 mad24 dp2a dp4a popc") &&
           !statement->guard && has_observed_result(statement);
}

/* A variable is never filled with the poison. */
bool cw_may_hold_poison(const struct cw_access *access)
{
    return cw_is_global(access) && access->limit != CW_LIMIT_VARIABLE &&
           access->statement->bits >= 16 && access->statement->bits <= 64;
}

static bool takes_half(const struct cw_statement *use)
{
    return cw_is_among(use->opcode + use->modifier_count, ".f16 .bf16");
}

/* Either half of the poison is a NaN that no arithmetic gives, but an everyday 16-bit integer. */
static bool shows_poison(const struct cw_statement *use, const struct cw_access *access)
{
    return access->statement->bits > 16 || takes_half(use);
}

static bool takes_int32(const struct cw_statement *use, const struct cw_access *access)
{
    /* The float among the types of these two may be the result's. */
    return access->statement->bits == 32 && !takes_half(use) &&
           (!use->is_float || cw_op_is(use, "cvt set"));
}

static const struct cw_name *before_copies(const struct cw_name *name)
{
    const struct cw_statement *copy;
    for (int steps = 0; steps < 8 && (copy = cw_only_writer(name)); steps++) {
        const struct cw_name *source = cw_plain_register(cw_operand(copy, 1));
        if (!cw_op_is(copy, "mov cvta") || copy->guard || !source)
            break;
        name = source;
    }
    return name;
}

/* The register that was loaded for an input. Halves are often loaded in pairs, and then split. */
static const struct cw_name *word_of(const struct cw_statement *use, const struct cw_name *input)
{
    input = before_copies(input);
    const struct cw_statement *split = takes_half(use) ? cw_only_writer(input) : NULL;
    const struct cw_name *pair = split && cw_op_is(split, "mov") && !split->guard &&
                                         cw_destination(split)->kind == CW_OPERAND_LIST
                                     ? cw_plain_register(cw_operand(split, 1))
                                     : NULL;
    return pair ? before_copies(pair) : input;
}

/* The one statement that a register's value comes from, through any copies, or else `writer`. */
static struct cw_statement *source_of(struct cw_statement *writer)
{
    const struct cw_name *copied =
        cw_op_is(writer, "mov") ? cw_plain_register(cw_operand(writer, 1)) : NULL;
    copied = copied ? before_copies(copied) : NULL;
    return copied && cw_only_writer(copied) ? &copied->function->statements[copied->writer]
                                            : writer;
}

static bool gives_constant(const struct cw_statement *statement)
{
    return cw_op_is(statement, "mov") && cw_operand(statement, 1)->count <= 2 &&
           !cw_base_name(cw_operand(statement, 1));
}

/* Besides its load, a register may have a constant to fall back on, or be a sum that starts from
 * the loaded value. Poison that anything else puts there could be laid on the wrong load. */
static void find_loads(struct cw_function *function)
{
    CW_EACH_STATEMENT (statement, function) {
        struct cw_statement *source = source_of(statement);
        const struct cw_operand *results = cw_destination(statement);
        CW_EACH_TOKEN (token, results) {
            struct cw_name *name = cw_register(token);
            if (!name || gives_constant(source))
                continue;
            if (cw_op_is(source, "ld ldu") && !name->load)
                name->load = source;
            else if (cw_op_is(source, "add sub mul mad fma min max"))
                name->accumulates = true;
            else
                name->has_other_source = true;
        }
    }
}

static struct cw_statement *load_of(const struct cw_name *name)
{
    struct cw_statement *load = name->has_other_source ? NULL : name->load;
    return load && load->access_count && cw_may_hold_poison(load->accesses) &&
                   (name->bits == load->bits || (name->bits == 64 && load->bits == 32))
               ? load
               : NULL;
}

/* Whether the loop that starts here is entered only from the statement before it. */
static bool has_one_way_in(const struct cw_statement *start)
{
    const struct cw_statement *before = start - 1;
    return start->starts_loop && start->name->mention_count == 1 &&
           before->kind == CW_INSTRUCTION && cw_falls_through(before);
}

/* A value from before a loop is tested on the way in. A sum must be, since later rounds have their
 * own results in it; NULL if it is not sure to be computed with then. */
static struct cw_statement *place_of_test(const struct cw_name *word,
                                          const struct cw_statement *load, struct cw_statement *use)
{
    struct cw_statement *start = &word->function->statements[use->block];
    if (!word->accumulates)
        return word->write_count == 1 && start > load && has_one_way_in(start) ? start : use;
    if (use < load)
        return NULL;
    if (start->starts_loop && start > load)
        return start;
    return !use->is_in_loop || load->is_in_loop ? use : NULL;
}

/* This needs no test, so it serves for bytes as well. */
static void note_use(const struct cw_name *word, const struct cw_statement *use)
{
    const struct cw_statement *load = word->has_other_source ? NULL : word->load;
    if (load && load->access_count && use > load &&
        (use->block == load->block || word->accumulates))
        load->accesses->is_used_at_once = true;
}

struct block {
    struct cw_poison_test *tests[MAX_TESTS_IN_BLOCK];
    uint32_t count, staged;
};

static void test_word(struct cw_program *program, struct block *block, struct cw_statement *use,
                      const struct cw_name *word)
{
    note_use(word, use);
    struct cw_statement *load = load_of(word);
    struct cw_statement *place = load ? place_of_test(word, load, use) : NULL;
    if (!place || !shows_poison(use, load->accesses))
        return;
    struct cw_access *access = load->accesses;
    struct cw_poison_test *test = NULL;
    for (uint32_t i = 0; i < block->count && !test; i++) {
        const struct cw_access *other = block->tests[i]->access;
        if (other == access)
            test = block->tests[i];
        /* In a loop the first load from each origin stands for the others. */
        else if (load->is_in_loop && other->origin.name == access->origin.name &&
                 other->origin.offset == access->origin.offset && !access->poison_test_count)
            return;
    }
    if (!test) {
        if (access->poison_test_count >= (word->accumulates ? MAX_TESTS_OF_A_SUM : 1) ||
            block->count == MAX_TESTS_IN_BLOCK)
            return;
        test = block->tests[block->count++] = CW_NEW(program->arena, struct cw_poison_test);
        *test = (struct cw_poison_test){.access = access, .next = place->poison_tests};
        place->poison_tests = test;
        access->poison_test_count++;
        access->function->tests_poison = true;
        access->takes_int32 = takes_int32(use, access);
    }
    for (uint32_t i = 0; i < test->word_count; i++)
        if (test->words[i] == word)
            return;
    if (test->word_count < CW_COUNT(test->words))
        test->words[test->word_count++] = word;
}

static bool has_atomic(const struct cw_program *program, const char *operation)
{
    CW_EACH_FUNCTION (function, program)
        CW_EACH_STATEMENT (statement, function)
            if (cw_op_is(statement, "atom red") && cw_has(statement, operation))
                return true;
    return false;
}

/* The shared array that an address is in, or NULL. */
static struct cw_name *shared_array(const struct cw_operand *address)
{
    struct cw_origin origin = cw_origin_of(address);
    return cw_is_in_array(origin) && origin.name->declaration->space == CW_SPACE_SHARED
               ? origin.name
               : NULL;
}

static void find_computed_arrays(const struct cw_function *function)
{
    CW_EACH_STATEMENT (statement, function) {
        if (!computes(statement))
            continue;
        for (uint32_t i = 1; i < statement->operand_count; i++) {
            const struct cw_name *input = cw_plain_register(&statement->operands[i]);
            const struct cw_statement *load = input ? before_copies(input)->load : NULL;
            struct cw_name *array = load ? shared_array(cw_operand(load, 1)) : NULL;
            if (array)
                array->is_computed_with = true;
        }
    }
}

static void test_staged(struct cw_program *program, struct block *block, struct cw_statement *store)
{
    const struct cw_name *array = shared_array(cw_operand(store, 0));
    const struct cw_operand *values = cw_operand(store, 1);
    if (!array || !array->is_computed_with || store->guard || block->staged == MAX_STAGED_IN_BLOCK)
        return;
    uint32_t count = block->count;
    CW_EACH_TOKEN (token, values)
        if (cw_register(token))
            test_word(program, block, store, before_copies(token->name));
    block->staged += block->count > count;
}

static void plan_function(struct cw_program *program, struct cw_function *function,
                          bool writes_bits)
{
    bool changed = true;
    for (int round = 0; changed && round < MAX_ROUNDS; round++) {
        changed = false;
        for (uint32_t i = function->statement_count; i--;)
            changed |= observe_inputs(&function->statements[i]);
    }
    find_loads(function);
    cw_find_indices(function);
    find_computed_arrays(function);
    struct block block = {0};
    CW_EACH_STATEMENT (statement, function) {
        if (statement->starts_block)
            block.count = block.staged = 0;
        if (cw_op_is(statement, "st"))
            test_staged(program, &block, statement);
        bool is_update = cw_op_is(statement, "atom red") && !cw_has(statement, ".exch .cas .async");
        if (is_update && !(writes_bits && cw_has(statement, ".and .or")) &&
            statement->access_count && cw_may_hold_poison(statement->accesses) &&
            shows_poison(statement, statement->accesses)) {
            statement->accesses->is_probed = function->tests_poison = true;
            statement->accesses->takes_int32 = takes_int32(statement, statement->accesses);
        }
        bool is_computed = computes(statement) || is_update;
        for (uint32_t i = 1; is_computed && i < statement->operand_count; i++) {
            const struct cw_name *input = cw_plain_register(&statement->operands[i]);
            if (input && !statement->guard)
                test_word(program, &block, statement, word_of(statement, input));
        }
    }
}

void cw_plan_poison_tests(struct cw_program *program)
{
    /* A kernel that both sets and clears bits may be giving each its first value. */
    bool writes_bits = has_atomic(program, ".and") && has_atomic(program, ".or");
    CW_EACH_FUNCTION (function, program)
        plan_function(program, function, writes_bits);
}
