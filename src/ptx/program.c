/* Gathers what a kernel reaches, and refuses what cannot live in another module. */
#include "program.h"

/* What the driver supplies to every module. */
static const char system_calls[] =
    "vprintf malloc free __assertfail __nv_aligned_device_malloc_impl";

static bool is_compilers_constant(const struct cw_symbol *symbol)
{
    static const char *const prefixes[] = {"$",
                                           "__unnamed_",
                                           "__cudart_",
                                           "__const_$",
                                           "__conststring",
                                           "_$_str",
                                           "assertMessage_",
                                           "assertFile_",
                                           "assertFunc_",
                                           "printfFormat_",
                                           "printfPrefix_"};
    const struct cw_declaration *variable = &symbol->variable;
    if (!variable->initializer)
        return false;
    /* An address in it would be one in the original module. */
    struct cw_lexer lexer = cw_lex(NULL, variable->initializer, 0);
    bool is_known = false;
    for (size_t i = 0; i < CW_COUNT(prefixes); i++)
        is_known |= cw_starts_with(&symbol->name, prefixes[i]);
    while (is_known && lexer.token.text < variable->end && lexer.token.kind != CW_TOKEN_END)
        if (cw_take(&lexer).kind == CW_TOKEN_WORD)
            return false;
    return is_known;
}

static void classify_variable(struct cw_program *program, struct cw_name *name)
{
    const struct cw_symbol *symbol = name->symbol;
    name->declaration = &symbol->variable;
    enum cw_space space = symbol->variable.space;
    if (!cw_type_bits(&symbol->variable.type))
        cw_fail(program->arena, CW_PTX_UNSUPPORTED, "the texture or surface reference %.*s",
                CW_TEXT(&name->word));
    if (space == CW_SPACE_SHARED) {
        name->kind = CW_NAME_ARRAY;
    } else if ((space != CW_SPACE_GLOBAL && space != CW_SPACE_CONSTANT)) {
        cw_fail(program->arena, CW_PTX_UNSUPPORTED, "the variable %.*s", CW_TEXT(&name->word));
    } else if (is_compilers_constant(symbol)) {
        name->kind = CW_NAME_COPY;
        name->index = program->copy_count++;
    } else if (cw_has_namesake(program->module, symbol)) {
        /* The driver is asked for a variable by its name alone. */
        cw_fail(program->arena, CW_PTX_UNSUPPORTED, "one of several variables called %.*s",
                CW_TEXT(&name->word));
    } else {
        name->kind = CW_NAME_VARIABLE;
        name->index = program->variable_count++;
    }
}

static struct cw_name *use_symbol(struct cw_program *program, struct cw_symbol *symbol)
{
    struct cw_arena *arena = program->arena;
    struct cw_name *name;
    /* What no unit defines is the same thing in each that declares it. */
    const void *key = symbol->is_defined ? (const void *)&symbol : symbol->name.text;
    size_t length = symbol->is_defined ? sizeof(void *) : symbol->name.length;
    HASH_FIND(hh, program->symbols, key, length, name);
    if (name)
        return name;
    name = CW_NEW(arena, struct cw_name);
    *name = (struct cw_name){.word = symbol->name, .symbol = symbol, .writer = -1};
    HASH_ADD_KEYPTR(hh, program->symbols, symbol->is_defined ? (const void *)&name->symbol : key,
                    length, name);
    if (symbol->kind == CW_SYMBOL_VARIABLE) {
        classify_variable(program, name);
        return name;
    }
    name->kind = CW_NAME_FUNCTION;
    name->function = CW_NEW(arena, struct cw_function);
    name->function->name = name;
    *(program->kernel ? &program->last_function->next : &program->kernel) = name->function;
    program->last_function = name->function;
    return name;
}

struct cw_name *cw_module_name(struct cw_program *program, struct cw_unit *unit,
                               const struct cw_token *word)
{
    struct cw_symbol *symbol = cw_find_symbol(program->module, unit, word);
    if (!symbol)
        return NULL;
    if (symbol->kind == CW_SYMBOL_KERNEL || cw_starts_with(word, "__cudaCDP") ||
        cw_is_among(word, "cudaLaunchDevice cudaLaunchDeviceV2 cudaGraphLaunch"))
        cw_fail(program->arena, CW_PTX_UNSUPPORTED, "a launch from the device");
    if (symbol->kind == CW_SYMBOL_FUNCTION && !symbol->is_defined &&
        !cw_is_among(word, system_calls))
        cw_fail(program->arena, CW_PTX_UNSUPPORTED, "a call of %.*s, which has no PTX",
                CW_TEXT(word));
    return use_symbol(program, symbol);
}

bool cw_is_dynamic_shared(const struct cw_name *name)
{
    return name->kind == CW_NAME_ARRAY && name->symbol && !name->symbol->is_defined;
}

static void refuse_unmovable(struct cw_program *program, const struct cw_statement *statement)
{
    struct cw_arena *arena = program->arena;
    bool is_call = cw_op_is(statement, "call");
    const struct cw_name *callee = is_call ? cw_callee(statement) : NULL;
    if (is_call && (!callee || callee->kind != CW_NAME_FUNCTION))
        cw_fail(arena, CW_PTX_UNSUPPORTED, "an indirect call");
    if (statement->guard && !cw_register(statement->guard))
        cw_fail(arena, CW_PTX_DAMAGED, "line %u of its PTX has an unknown guard", statement->line);
    if (cw_op_is(statement, "isspacep") && statement->space == CW_SPACE_CONSTANT)
        cw_fail(arena, CW_PTX_UNSUPPORTED, "isspacep.const");
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        const struct cw_operand *operand = &statement->operands[i];
        CW_EACH_TOKEN (token, operand) {
            const struct cw_name *name = token->name;
            if (name && name->kind == CW_NAME_FUNCTION && name != callee)
                cw_fail(arena, CW_PTX_UNSUPPORTED, "the address of the function %.*s",
                        CW_TEXT(token));
            if (!name || (name->kind != CW_NAME_VARIABLE && name->kind != CW_NAME_COPY))
                continue;
            if (token != operand->base || i > 3 ||
                (operand->kind == CW_OPERAND_WORD && statement->bits != 64))
                cw_fail(arena, CW_PTX_UNSUPPORTED, "this use of the variable %.*s", CW_TEXT(token));
        }
    }
}

static struct cw_function *function_called(const struct cw_statement *statement)
{
    return cw_op_is(statement, "call") ? cw_callee(statement)->function : NULL;
}

/* The program has sized the stack for its own frames, and a twin's are larger. And a twin has been
 * seen to compute other results where a warp's threads recurse to different depths. Functions are
 * taken off once all their callers are, which leaves those in a cycle. */
static void refuse_recursion(struct cw_program *program)
{
    struct cw_function **ready = NULL, *callee;
    uint32_t count = 0;
    CW_EACH_FUNCTION (function, program)
        CW_EACH_STATEMENT (statement, function)
            if ((callee = function_called(statement)))
                callee->calls_left++;
    *CW_APPEND(program->arena, ready, count) = program->kernel;
    for (uint32_t i = 0; i < count; i++)
        CW_EACH_STATEMENT (statement, ready[i])
            if ((callee = function_called(statement)) && !--callee->calls_left)
                *CW_APPEND(program->arena, ready, count) = callee;
    CW_EACH_FUNCTION (function, program)
        if (function->calls_left)
            cw_fail(program->arena, CW_PTX_UNSUPPORTED, "recursion");
}

/* Shared arrays keep their order, and so their places. */
static int by_place(const struct cw_name *a, const struct cw_name *b)
{
    if (a->symbol->unit != b->symbol->unit)
        return a->symbol->unit->number < b->symbol->unit->number ? -1 : 1;
    return (a->word.text > b->word.text) - (a->word.text < b->word.text);
}

void cw_load_program(struct cw_program *program, struct cw_symbol *kernel)
{
    use_symbol(program, kernel);
    CW_EACH_FUNCTION (function, program) {
        cw_parse_function(program, function);
        CW_EACH_STATEMENT (statement, function) {
            refuse_unmovable(program, statement);
            program->forbids_calls |= cw_op_is(statement, "wgmma setmaxnreg");
            program->reads_environment |=
                cw_starts_with(cw_operand(statement, 1)->tokens, "%envreg");
            program->moves_registers |= cw_op_is(statement, "setmaxnreg");
            program->has_collectives |= cw_op_is(statement, "shfl vote match redux mma wmma");
        }
        cw_find_flow(program->arena, function);
    }
    refuse_recursion(program);
    HASH_SORT(program->symbols, by_place);
}
