/* A function's text to statements, with each word tied to what it names. */
#include "program.h"

struct parser {
    struct cw_program *program;
    struct cw_function *function;
    struct cw_lexer lexer;
    uint32_t scope;
    struct cw_location *locations;
    const struct cw_location *location;
};

static struct cw_name *find_in_scope(struct cw_scope *scope, const char *text, size_t length)
{
    struct cw_name *name;
    HASH_FIND(hh, scope->names, text, length, name);
    return name;
}

/* The key of a range of registers is its stem and the `<`, which no word has. */
static struct cw_name *add_name(struct parser *parser, uint32_t scope, struct cw_name model,
                                bool is_range)
{
    struct cw_arena *arena = parser->program->arena;
    struct cw_name *name = CW_NEW(arena, struct cw_name);
    *name = model;
    name->function = parser->function;
    name->scope = scope;
    name->writer = -1;
    char *key = cw_copy_text(arena, name->word.text, name->word.length);
    key[name->word.length] = '<';
    HASH_ADD_KEYPTR(hh, parser->function->scopes[scope].names, key, name->word.length + is_range,
                    name);
    return name;
}

static struct cw_name *declare(struct parser *parser, const struct cw_declaration *declaration)
{
    struct cw_arena *arena = parser->program->arena;
    struct cw_name name = {.word = declaration->name};
    name.declaration =
        memcpy(CW_NEW(arena, struct cw_declaration), declaration, sizeof *declaration);
    if (declaration->space == CW_SPACE_REGISTER)
        name.bits = declaration->lanes == 1 ? cw_type_bits(&declaration->type) : 0;
    else if (declaration->space == CW_SPACE_PARAMETER)
        name.kind = CW_NAME_PARAMETER;
    else if (declaration->space == CW_SPACE_SHARED || declaration->space == CW_SPACE_LOCAL)
        name.kind = CW_NAME_ARRAY;
    else
        cw_fail(arena, CW_PTX_UNSUPPORTED, "the variable %.*s inside a function",
                CW_TEXT(&name.word));
    return add_name(parser, parser->scope, name, declaration->registers);
}

static void parse_parameters(struct parser *parser, struct cw_name ***names, uint32_t *count)
{
    struct cw_lexer *lexer = &parser->lexer;
    if (!cw_accept(lexer, "(") || cw_accept(lexer, ")"))
        return;
    do {
        struct cw_declaration declaration = cw_parse_declaration(lexer);
        struct cw_name *name = declare(parser, &declaration);
        name->index = *count;
        /* Callers write it. */
        name->write_count = 2;
        if (parser->function == parser->program->kernel)
            name->kind = CW_NAME_ARGUMENT;
        *CW_APPEND(lexer->arena, *names, *count) = name;
    } while (cw_accept(lexer, ","));
    cw_expect(lexer, ")");
}

static void parse_header(struct parser *parser)
{
    struct cw_function *function = parser->function;
    struct cw_lexer *lexer = &parser->lexer;
    parse_parameters(parser, &function->results, &function->result_count);
    cw_take(lexer);
    parse_parameters(parser, &function->parameters, &function->parameter_count);
    function->directives = lexer->token.text;
    function->max_threads = 1024;
    while (!cw_is(&lexer->token, "{") &&
           (function->name->symbol->is_defined || !cw_is(&lexer->token, ";"))) {
        struct cw_token directive = cw_take(lexer);
        if (!cw_is_among(&directive, ".maxntid .reqntid"))
            continue;
        uint64_t threads = cw_take_number(lexer);
        while (cw_accept(lexer, ","))
            threads *= cw_take_number(lexer);
        function->states_threads = true;
        if (threads && threads < function->max_threads)
            function->max_threads = (uint32_t)threads;
    }
    function->directives_end = lexer->token.text;
}

static void parse_location(struct parser *parser)
{
    struct cw_lexer *lexer = &parser->lexer;
    struct cw_arena *arena = lexer->arena;
    struct cw_location *location = CW_NEW(arena, struct cw_location), *found;
    for (size_t i = 0; i < CW_COUNT(location->key); i++)
        location->key[i] = cw_take_number(lexer);
    while (cw_accept(lexer, ",")) {
        if (cw_accept(lexer, "function_name")) {
            location->function = cw_take(lexer);
            location->function_offset = cw_accept(lexer, "+") ? cw_take_number(lexer) : 0;
            continue;
        }
        cw_expect(lexer, "inlined_at");
        /* It means the latest .loc of that place, which has its own caller. */
        struct cw_location *caller = CW_NEW(arena, struct cw_location);
        for (size_t i = 0; i < CW_COUNT(caller->key); i++)
            caller->key[i] = cw_take_number(lexer);
        HASH_FIND(hh, parser->locations, caller->key, sizeof caller->key, found);
        location->caller = found ? found : caller;
    }
    HASH_REPLACE(hh, parser->locations, key, sizeof location->key, location, found);
    parser->location = location;
}

static struct cw_statement *add_statement(struct parser *parser, enum cw_statement_kind kind)
{
    struct cw_function *function = parser->function;
    struct cw_arena *arena = parser->program->arena;
    if (++parser->program->statement_count > CW_PTX_MAX_STATEMENTS)
        cw_fail(arena, CW_PTX_TOO_LARGE, "more than %d statements", CW_PTX_MAX_STATEMENTS);
    struct cw_statement *statement =
        CW_APPEND(arena, function->statements, function->statement_count);
    *statement = (struct cw_statement){.kind = kind,
                                       .scope = parser->scope,
                                       .line = parser->lexer.line,
                                       .location = parser->location};
    return statement;
}

static void open_scope(struct parser *parser)
{
    struct cw_function *function = parser->function;
    struct cw_arena *arena = parser->program->arena;
    uint32_t depth = function->scopes ? function->scopes[parser->scope].depth + 1 : 0;
    if (depth > CW_PTX_MAX_DEPTH)
        cw_fail(arena, CW_PTX_TOO_LARGE, "more than %d nested scopes", CW_PTX_MAX_DEPTH);
    *CW_APPEND(arena, function->scopes, function->scope_count) = (struct cw_scope){
        .parent = parser->scope, .depth = depth, .first_statement = function->statement_count};
    parser->scope = function->scope_count - 1;
}

static void parse_statement(struct parser *parser)
{
    struct cw_lexer *lexer = &parser->lexer, ahead = *lexer;
    struct cw_token first = cw_take(&ahead);
    if (first.kind == CW_TOKEN_WORD && cw_accept(&ahead, ":")) {
        struct cw_name label = {
            .kind = CW_NAME_LABEL, .word = first, .index = parser->function->statement_count};
        add_statement(parser, CW_LABEL)->name = add_name(parser, parser->scope, label, false);
        *lexer = ahead;
    } else if (first.kind != CW_TOKEN_DOTTED) {
        cw_parse_instruction(lexer, add_statement(parser, CW_INSTRUCTION));
    } else if (cw_accept(lexer, ".loc")) {
        parse_location(parser);
    } else if (cw_space_of(&first)) {
        struct cw_declaration declaration = cw_parse_declaration(lexer);
        for (;; cw_parse_declarator(lexer, &declaration)) {
            add_statement(parser, CW_DECLARATION)->name = declare(parser, &declaration);
            if (!cw_accept(lexer, ","))
                break;
        }
        cw_expect(lexer, ";");
    } else if (cw_is_among(&first, ".pragma .branchtargets")) {
        cw_parse_instruction(lexer, add_statement(parser, CW_DIRECTIVE));
    } else if (cw_is_among(&first, ".callprototype .calltargets")) {
        cw_fail(lexer->arena, CW_PTX_UNSUPPORTED, "an indirect call");
    } else {
        cw_fail(lexer->arena, CW_PTX_UNSUPPORTED, "the directive %.*s", CW_TEXT(&first));
    }
}

/* A register of a range gets its name when it is first used. */
static struct cw_name *find_in_range(struct parser *parser, uint32_t scope,
                                     const struct cw_token *word)
{
    char key[64];
    uint64_t number = 0, unit = 1;
    for (size_t stem = word->length - 1; stem && stem < sizeof key && unit < UINT32_MAX; stem--) {
        if (word->text[stem] < '0' || word->text[stem] > '9')
            break;
        number += unit * (uint64_t)(word->text[stem] - '0');
        unit *= 10;
        memcpy(key, word->text, stem);
        key[stem] = '<';
        struct cw_name *range = find_in_scope(&parser->function->scopes[scope], key, stem + 1);
        if (range && number < range->declaration->registers) {
            struct cw_name name = {.kind = range->kind,
                                   .word = *word,
                                   .declaration = range->declaration,
                                   .bits = range->bits};
            return add_name(parser, scope, name, false);
        }
    }
    return NULL;
}

static struct cw_name *resolve(struct parser *parser, uint32_t scope, const struct cw_token *word)
{
    struct cw_function *function = parser->function;
    for (;; scope = function->scopes[scope].parent) {
        struct cw_name *name = find_in_scope(&function->scopes[scope], word->text, word->length);
        if (name || (name = find_in_range(parser, scope, word)))
            return name;
        if (!scope)
            return cw_module_name(parser->program, function->name->symbol->unit, word);
    }
}

void cw_parse_function(struct cw_program *program, struct cw_function *function)
{
    const struct cw_symbol *symbol = function->name->symbol;
    struct parser parser = {.program = program,
                            .function = function,
                            .lexer = cw_lex(program->arena, symbol->header, symbol->line)};
    open_scope(&parser);
    /* So that there is an array even without statements. */
    function->statements = cw_grow(program->arena, NULL, 0, sizeof *function->statements);
    parse_header(&parser);
    if (!symbol->is_defined)
        return;
    cw_expect(&parser.lexer, "{");
    for (;;) {
        if (cw_accept(&parser.lexer, "{")) {
            open_scope(&parser);
        } else if (cw_accept(&parser.lexer, "}")) {
            if (!parser.scope)
                break;
            parser.scope = function->scopes[parser.scope].parent;
        } else if (!cw_accept(&parser.lexer, ";")) {
            parse_statement(&parser);
        }
    }
    CW_EACH_STATEMENT (statement, function)
        for (uint32_t i = 0; i < statement->token_count; i++) {
            struct cw_token *token = &statement->tokens[i];
            if (token->kind == CW_TOKEN_WORD && token != statement->opcode)
                token->name = resolve(&parser, statement->scope, token);
        }
}
